//! Snapshots of a scene, and what differs between two.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tools::Object;

const MAX_MARKS: usize = 8;

/// An object or a material. `/scene.js` sends the fields as an array, in this order.
#[derive(Clone, Debug, Deserialize)]
pub struct Row {
    uuid: String,
    /// An earlier row.
    parent: Option<usize>,
    name: String,
    kind: String,
    /// A JSON object, kept as text: most rows are only compared.
    fields: String,
}

#[derive(Debug, Default, Deserialize)]
pub struct Snapshot {
    pub rows: Vec<Row>,
    #[serde(skip)]
    pub page: u64,
    /// The app left objects out.
    #[serde(skip)]
    pub is_partial: bool,
}

impl Snapshot {
    /// From an answer to `inspect_scene`, which is all that an OHZI app offers.
    pub fn of_tree(mut answer: Value) -> Self {
        let mut rows = Vec::new();
        let mut stack = vec![(answer.get_mut("root").map(Value::take).unwrap_or_default(), None)];
        while let Some((Value::Object(mut node), parent)) = stack.pop() {
            if let Some(Value::Array(children)) = node.shift_remove("children") {
                stack.extend(children.into_iter().rev().map(|child| (child, Some(rows.len()))));
            }
            let [uuid, name, kind, _] = ["uuid", "name", "type", "truncated"].map(|key| {
                node.shift_remove(key).as_ref().and_then(Value::as_str).unwrap_or_default().into()
            });
            rows.push(Row { uuid, parent, name, kind, fields: Value::from(node).to_string() });
        }
        Self { rows, page: 0, is_partial: answer["truncated"] == true }
    }

    fn label(&self, row: Option<usize>) -> Option<&str> {
        let row = self.rows.get(row?)?;
        Some(if row.name.is_empty() { &row.uuid } else { &row.name })
    }

    fn entry(&self, row: &Row, changes: Object) -> Entry {
        Entry {
            uuid: row.uuid.clone(),
            name: row.name.clone(),
            kind: row.kind.clone(),
            parent: self.label(row.parent).map(Into::into),
            changes,
        }
    }
}

/// The latest marks, by name.
#[derive(Default)]
pub struct Marks(VecDeque<(String, Arc<Snapshot>)>);

impl Marks {
    pub fn set(&mut self, name: &str, snapshot: Snapshot) {
        self.0.retain(|(known, _)| known != name);
        self.0.push_front((name.into(), Arc::new(snapshot)));
        self.0.truncate(MAX_MARKS);
    }

    pub fn get(&self, name: &str) -> Option<Arc<Snapshot>> {
        self.0.iter().find(|(known, _)| known == name).map(|(_, it)| Arc::clone(it))
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(|(name, _)| name.clone()).collect()
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Entry {
    uuid: String,
    name: String,
    #[serde(rename = "type")]
    kind: String,
    /// For a material, the first object that uses it.
    parent: Option<String>,
    /// Each field as `{from, to}`.
    #[serde(skip_serializing_if = "Object::is_empty")]
    changes: Object,
}

#[derive(Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Counts {
    added: usize,
    removed: usize,
    changed: usize,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Diff {
    pub counts: Counts,
    added: Vec<Entry>,
    removed: Vec<Entry>,
    changed: Vec<Entry>,
}

/// For each row of `now`, the row that it was in `then`.
fn pair(then: &Snapshot, now: &Snapshot) -> Vec<Option<usize>> {
    let by_uuid: HashMap<_, _> = then.rows.iter().map(|row| &row.uuid).zip(0..).collect();
    let same: Vec<_> = now.rows.iter().map(|row| by_uuid.get(&row.uuid).copied()).collect();
    if then.page == now.page || same.first().is_some_and(Option::is_some) {
        return same;
    }
    // A reload renews every uuid, so siblings of one name and type pair up in order.
    let mut places = HashMap::<_, VecDeque<usize>>::new();
    for (index, row) in then.rows.iter().enumerate() {
        places.entry((row.parent, &row.name, &row.kind)).or_default().push_back(index);
    }
    let mut pairs: Vec<Option<usize>> = Vec::with_capacity(now.rows.len());
    for row in &now.rows {
        let parent = match row.parent {
            None => Some(None),
            Some(parent) => pairs.get(parent).copied().flatten().map(Some),
        };
        pairs.push(parent.and_then(|it| places.get_mut(&(it, &row.name, &row.kind))?.pop_front()));
    }
    pairs
}

fn field_changes(old: &Row, new: &Row) -> Object {
    let [old, new] = [old, new].map(|row| {
        let mut fields: Object = serde_json::from_str(&row.fields).unwrap_or_default();
        fields.insert("name".into(), row.name.as_str().into());
        fields
    });
    // A value that is left out has its default.
    let value = |fields: &Object, key: &str| match (fields.get(key), key) {
        (Some(value), _) => value.clone(),
        (None, "rotation") => json!([0, 0, 0]),
        (None, "scale") => json!([1, 1, 1]),
        (None, "visible") => true.into(),
        (None, _) => Value::Null,
    };
    let differing = old.keys().chain(new.keys()).filter(|key| old.get(*key) != new.get(*key));
    differing
        .map(|key| (key.clone(), json!({"from": value(&old, key), "to": value(&new, key)})))
        .collect()
}

/// Counts everything, and lists at most `limit` of each kind.
pub fn compare(then: &Snapshot, now: &Snapshot, limit: usize) -> Diff {
    let note = |count: &mut usize, list: &mut Vec<Entry>, entry: &dyn Fn() -> Entry| {
        *count += 1;
        list.extend((list.len() < limit).then(entry));
    };
    let pairs = pair(then, now);
    let mut diff = Diff::default();
    let mut is_gone = vec![true; then.rows.len()];
    for (row, was) in now.rows.iter().zip(&pairs) {
        let Some(was) = *was else {
            note(&mut diff.counts.added, &mut diff.added, &|| now.entry(row, Object::new()));
            continue;
        };
        is_gone[was] = false;
        let old = &then.rows[was];
        let parent_then = row.parent.map(|parent| pairs.get(parent).copied().flatten());
        let has_moved = parent_then != old.parent.map(Some) && !row.kind.ends_with("Material");
        if has_moved || old.fields != row.fields || old.name != row.name {
            note(&mut diff.counts.changed, &mut diff.changed, &|| {
                let mut changes = field_changes(old, row);
                if has_moved {
                    let (from, to) = (then.label(old.parent), now.label(row.parent));
                    changes.insert("parent".into(), json!({"from": from, "to": to}));
                }
                now.entry(row, changes)
            });
        }
    }
    for (row, _) in then.rows.iter().zip(is_gone).filter(|(_, is_gone)| *is_gone) {
        note(&mut diff.counts.removed, &mut diff.removed, &|| then.entry(row, Object::new()));
    }
    diff
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

    use super::*;

    #[test]
    fn names_what_changed_in_a_tree() {
        let node = |uuid, more: Value| {
            let mut node = json!({"uuid": uuid, "name": uuid, "type": "Mesh"});
            node.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
            node
        };
        let scene = |children| {
            Snapshot::of_tree(json!({"root": node("root", json!({"children": children}))}))
        };
        let [a, b, c, d] = ["a", "b", "c", "d"].map(|uuid| node(uuid, json!({})));
        let then = scene(json!([a, b, c]));
        let now = scene(json!([node("a", json!({"visible": false, "children": [b]})), d]));
        let diff = json!(compare(&then, &now, 10));
        assert_eq!(diff["changed"][0]["changes"], json!({"visible": {"from": true, "to": false}}));
        assert_eq!(diff["changed"][1]["changes"], json!({"parent": {"from": "root", "to": "a"}}));
        assert_eq!([&diff["added"][0]["name"], &diff["removed"][0]["name"]], ["d", "c"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

        #[test]
        fn a_reload_shows_only_the_edit(
            nodes in prop::collection::vec((any::<Index>(), "[ab]?"), 1..40), edited: Index,
        ) {
            let load = |page| {
                let row = |(index, (parent, name)): (usize, &(Index, String))| Row {
                    uuid: format!("{page}-{index}"),
                    parent: (index > 0).then(|| parent.index(index)),
                    name: name.clone(),
                    kind: "Mesh".into(),
                    fields: json!({"x": index}).to_string(),
                };
                Snapshot { rows: nodes.iter().enumerate().map(row).collect(), page, is_partial: false }
            };
            let (then, mut now) = (load(1), load(2));
            let edited = edited.index(nodes.len());
            now.rows[edited].fields = "{}".into();
            let diff = compare(&then, &now, 5);
            prop_assert_eq!(diff.counts, Counts { added: 0, removed: 0, changed: 1 });
            prop_assert_eq!(&diff.changed[0].uuid, &now.rows[edited].uuid);
        }
    }
}
