//! Parsed HTML, of which a script holds only numbers.

use ego_tree::NodeId;
use scraper::{ElementRef, Html, Selector};
use serde_json::{Value, json};

#[derive(Default)]
pub struct Documents {
    documents: Vec<Html>,
    /// By number: a document's index, and an element in it.
    elements: Vec<(usize, NodeId)>,
}

impl Documents {
    /// Operations that find elements answer with a list of their numbers.
    pub fn answer(&mut self, operation: &str, number: usize, text: &str) -> Result<Value, String> {
        if operation == "parse" {
            let html = Html::parse_document(text);
            let root = html.root_element().id();
            self.documents.push(html);
            return Ok(self.numbered(self.documents.len() - 1, vec![root]));
        }
        let unknown = || "there is no such element".to_owned();
        let &(document, id) = self.elements.get(number).ok_or_else(unknown)?;
        let tree = &mut self.documents[document].tree;
        if operation == "remove" {
            tree.get_mut(id).ok_or_else(unknown)?.detach();
            return Ok(Value::Null);
        }
        let element = tree.get(id).and_then(ElementRef::wrap).ok_or_else(unknown)?;
        let selector =
            || Selector::parse(text).map_err(|_| format!("{text:?} is not a valid selector"));
        let found: Vec<ElementRef> = match operation {
            "text" => return Ok(element.text().collect::<String>().into()),
            "tag" => return Ok(element.value().name().into()),
            "attribute" => return Ok(json!(element.attr(text))),
            "inner" => return Ok(element.inner_html().into()),
            "outer" => return Ok(element.html().into()),
            "all" => element.select(&selector()?).collect(),
            "first" => element.select(&selector()?).take(1).collect(),
            "children" => element.child_elements().collect(),
            "parent" => element.parent().and_then(ElementRef::wrap).into_iter().collect(),
            "next" => element.next_siblings().filter_map(ElementRef::wrap).take(1).collect(),
            "previous" => element.prev_siblings().filter_map(ElementRef::wrap).take(1).collect(),
            _ => return Err(format!("there is no operation {operation:?}")),
        };
        let found = found.iter().map(|element| element.id()).collect();
        Ok(self.numbered(document, found))
    }

    fn numbered(&mut self, document: usize, found: Vec<NodeId>) -> Value {
        let first = self.elements.len();
        self.elements.extend(found.into_iter().map(|id| (document, id)));
        (first..self.elements.len()).collect()
    }
}
