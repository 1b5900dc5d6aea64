//! Problems in a sketch, laid out as a compiler would, so that editors can jump to them.

use std::path::Path;

use engine::{Block, Problem, Report};

use crate::files;

/// How much of a long line is shown on each side of the fault.
const CONTEXT_CHARS: usize = 60;

/// One paragraph for each problem, once `SketchFile::locate` has been through the report.
pub fn describe(file: &Path, program: &[Block], report: &Report) -> Vec<String> {
    let name = file.display().to_string();
    let is_saved_piece = file.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"));
    let text = if is_saved_piece { None } else { files::read_text(file).ok() };
    let describe = |(level, problem): (&str, &Problem)| {
        let block = program.iter().find(|block| Some(&block.name) == problem.block.as_ref());
        match (&text, block) {
            (Some(text), _) => paragraph(&name, text, level, problem),
            // In a saved piece, lines count within the block.
            (None, Some(block)) => {
                paragraph(&format!("{name}[{}]", block.name), &block.code, level, problem)
            }
            (None, None) => paragraph(&name, "", level, problem),
        }
    };
    let errors = report.errors.iter().map(|problem| ("error", problem));
    let warnings = report.warnings.iter().map(|problem| ("warning", problem));
    errors.chain(warnings).map(describe).collect()
}

fn paragraph(name: &str, source: &str, level: &str, problem: &Problem) -> String {
    let place: String =
        [problem.line, problem.column].iter().flatten().map(|n| format!(":{n}")).collect();
    let mut text = format!("{name}{place}: {level}: {}\n", problem.message);
    if let Some(number) = problem.line
        && let Some(line) = source.lines().nth((number as usize).wrapping_sub(1))
    {
        text += &excerpt(number, line, problem.column);
    }
    if let Some(glsl) = &problem.glsl {
        let line = glsl.line.map(|line| format!(", line {line}")).unwrap_or_default();
        text += &format!("  in the GLSL of {}{line}: {}\n", glsl.function, glsl.source.trim());
        text.extend(glsl.log.lines().map(|line| format!("    {line}\n")));
    }
    match (&problem.hint, &problem.nearest) {
        (Some(hint), _) => text += &format!("  hint: {hint}\n"),
        (None, Some(nearest)) => text += &format!("  hint: did you mean {nearest}?\n"),
        (None, None) => {}
    }
    text
}

fn excerpt(number: u32, line: &str, column: Option<u32>) -> String {
    let at = column.map_or(0, |column| (column as usize).saturating_sub(1));
    let skipped = at.saturating_sub(CONTEXT_CHARS);
    let printable = line.chars().map(|c| if c.is_control() { ' ' } else { c });
    let shown: String = printable.skip(skipped).take(2 * CONTEXT_CHARS).collect();
    let mut text = format!("{number:>5} | {shown}\n");
    if column.is_some() {
        text += &format!("      | {}^\n", " ".repeat(at - skipped));
    }
    text
}

#[cfg(test)]
mod tests {
    use engine::ProblemKind;

    use super::*;

    #[test]
    fn points_at_the_column_past_tabs_and_accents() {
        let mut problem = Problem::new(ProblemKind::Exception, "oscc is not defined");
        (problem.line, problem.column, problem.nearest) = (Some(2), Some(8), Some("osc".into()));
        assert_eq!(
            paragraph("set.js", "// a\r\n\t/*é*/ oscc().out()\r\n", "error", &problem),
            "set.js:2:8: error: oscc is not defined\n    2 |  /*é*/ oscc().out()\n      |        ^\n  \
             hint: did you mean osc?\n"
        );
    }

    #[test]
    fn shows_only_the_neighbourhood_in_a_minified_line() {
        let text = excerpt(1, &format!("{}X{}", "a".repeat(5000), "b".repeat(5000)), Some(5001));
        let (line, caret) = text.split_once('\n').unwrap();
        assert_eq!(line.find('X'), caret.find('^'));
        assert_eq!(line.len(), 8 + 2 * CONTEXT_CHARS);
    }
}
