//! Quotes a file's declarations and doc comments, each on one line.

use oxc_ast::Comment;
use oxc_span::Span;

const MAX_SIGNATURE_CHARS: usize = 500;
const MAX_DOC_CHARS: usize = 240;

pub struct Source<'a> {
    pub text: &'a str,
    pub comments: &'a [Comment],
}

fn one_line(text: &str, most: usize) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

impl Source<'_> {
    pub fn signature(&self, span: Span) -> String {
        let first = self.comments.partition_point(|it| it.span.start < span.start);
        let (mut code, mut from) = (String::new(), span.start);
        for comment in self.comments[first..].iter().take_while(|it| it.span.end <= span.end) {
            code.push_str(Span::new(from, comment.span.start).source_text(self.text));
            from = comment.span.end;
        }
        code.push_str(Span::new(from, span.end).source_text(self.text));
        let line = one_line(code.trim_end().trim_end_matches([';', ',']), MAX_SIGNATURE_CHARS);
        line.trim_start_matches("declare ").replace("( ", "(").replace(", )", ")")
    }

    /// The first paragraph of the JSDoc that ends just before `start`.
    pub fn doc(&self, start: u32) -> Option<String> {
        let comment =
            self.comments[..self.comments.partition_point(|it| it.span.end <= start)].last()?;
        let gap = Span::new(comment.span.end, start).source_text(self.text);
        let comment = Some(comment).filter(|_| gap.trim_start().is_empty())?;
        let body = comment.span.source_text(self.text).strip_prefix("/**")?.strip_suffix("*/")?;
        // One comment may stand before any number of declarations.
        let body = &body[..body.floor_char_boundary(MAX_DOC_CHARS * 8)];
        let lines = body.lines().map(|line| line.trim().trim_start_matches('*').trim());
        let is_prose = |line: &&str| {
            !line.is_empty() && (!line.starts_with('@') || line.starts_with("@deprecated"))
        };
        let prose: Vec<_> = lines.skip_while(|line| line.is_empty()).take_while(is_prose).collect();
        (!prose.is_empty()).then(|| one_line(&prose.join(" "), MAX_DOC_CHARS))
    }
}
