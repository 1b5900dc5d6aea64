//! Operators, their wires, and whole networks.

use tools::{Object, Tool};

use crate::bridge::Bridge;

pub fn tools(bridge: &Bridge) -> Vec<Tool> {
    [operators, wires, networks].iter().flat_map(|group| group(bridge)).collect()
}

fn operators(bridge: &Bridge) -> Vec<Tool> {
    routed! { bridge;
        /// Lists the operators in a TouchDesigner COMP. Paths are always exact and whole, such as
        /// /project1/noise1.
        node_list: Read (
            /// The root if left out.
            path: Option<String>,
            /// 1 if left out: the children alone.
            depth: Option<u16>,
            /// 1000 if left out.
            #[schemars(range(max = 20000))] limit: Option<u32>,
        ) -> (path: String, total: u64, nodes: Vec<Object>);

        /// Finds operators below a COMP, by name, type, family or tag.
        node_find: Read (
            /// The root if left out.
            path: Option<String>,
            /// A part of the name, or a pattern with * and ?.
            name: Option<String>,
            /// Such as noiseTOP.
            r#type: Option<String>,
            /// Such as TOP.
            family: Option<String>,
            tag: Option<String>,
            depth: Option<u16>,
            /// 200 if left out.
            #[schemars(range(max = 20000))] limit: Option<u32>,
        ) -> (path: String, total: u64, nodes: Vec<Object>);

        /// One operator: its flags, wires, errors, and the parameters that are not at their default.
        node_get: Read (path: String) -> (
            path: String, r#type: String, x: f64, y: f64, family: String, flags: Object,
            tags: Vec<String>, comment: Option<String>, inputs: Vec<String>, outputs: Vec<String>,
            children: u64, changed_parameters: Vec<Object>, errors: Option<String>,
            warnings: Option<String>,
        );

        /// Creates an operator. A taken name gets a number, so use the path that comes back.
        node_create: Edit (
            /// A COMP's path.
            parent: String,
            /// Such as noiseTOP.
            r#type: String,
            name: Option<String>,
            /// Values by parameter name.
            parameters: Option<Object>,
            x: Option<i32>,
            y: Option<i32>,
        ) -> (path: String, r#type: String, x: f64, y: f64, name: String, renamed: bool);

        /// Deletes an operator and all that is in it.
        node_delete: Destructive (path: String) -> (path: String, deleted: bool);

        /// Copies an operator, with what is in it.
        node_copy: Edit (
            path: String,
            /// The original's if left out.
            parent: Option<String>,
            name: Option<String>,
        ) -> (path: String, r#type: String, x: f64, y: f64, name: String, renamed: bool);

        /// Renames an operator. Expressions that name it are not rewritten.
        node_rename: Edit (path: String, name: String) -> (path: String, old_path: String);

        /// Sets an operator's flags, and returns them all.
        node_set_flags: Edit (
            path: String,
            /// Booleans: bypass, lock, display, render, viewer, activeViewer, expose, selected,
            /// cloneImmune, allowCooking.
            flags: Object,
        ) -> (path: String, flags: Object);

        /// One operator's errors, warnings, script errors and failing expressions.
        node_errors: Read (path: String) -> (path: String, faults: Vec<Object>);

        /// The same for all below a path. It takes a little of each frame, so it is safe in a show.
        node_errors_deep: Read (
            /// The root if left out.
            path: Option<String>,
            /// The most faults to list; 200 if left out. All are counted.
            #[schemars(range(max = 5000))] limit: Option<u32>,
        ) -> (path: String, scanned: u64, counts: Object, faults: Vec<Object>);

        /// Clears script errors and waits five frames. What `came_back` is live; the rest was stale.
        node_clear_script_errors: Edit (
            path: String,
            /// True if left out.
            recurse: Option<bool>,
        ) -> (path: String, cleared: Option<String>, came_back: Option<String>);

        /// Every parameter and flag of an operator, to compare later.
        node_snapshot: Read (
            path: String,
            /// An earlier snapshot's `parameters`. The answer then lists the differences.
            compare: Option<Object>,
        ) -> (
            path: String, r#type: String, flags: Object, parameters: Object,
            differences: Option<Vec<Object>>,
        );

        /// Moves an operator in the network editor. x and y are its bottom left corner.
        layout_set_position: Edit (path: String, x: i32, y: i32)
            -> (path: String, r#type: String, x: f64, y: f64);

        /// Lines operators up after the first, in the order given.
        layout_align: Edit (
            #[schemars(length(max = 1000))] paths: Vec<String>,
            /// Horizontal if left out.
            #[schemars(extend("enum" = ["horizontal", "vertical"]))] direction: Option<String>,
            /// The gap; 50 if left out.
            spacing: Option<i32>,
        ) -> (nodes: Vec<Object>);
    }
}

fn wires(bridge: &Bridge) -> Vec<Tool> {
    macro_rules! named {
        ($create:ident, $delete:ident, $get:ident, $note:literal) => {
            routed! { bridge;
                /// Wires one operator into another, in place of the wire on that input.
                #[doc = $note]
                $create: Edit (
                    source: String,
                    target: String,
                    /// Of the source, from 0.
                    output: Option<u16>,
                    /// Of the target, from 0.
                    input: Option<u16>,
                ) -> (path: String, inputs: Vec<Object>, replaced: Option<String>);

                /// Removes a wire into an operator.
                #[doc = $note]
                $delete: Edit (
                    target: String,
                    /// 0, unless this or `source` is given.
                    input: Option<u16>,
                    source: Option<String>,
                ) -> (path: String, inputs: Vec<Object>, removed: Vec<Object>);

                /// The wires into and out of an operator.
                #[doc = $note]
                $get: Read (path: String)
                    -> (path: String, inputs: Vec<Object>, outputs: Vec<Object>);
            }
        };
    }
    let mut tools = named!(conn_create, conn_delete, conn_get, "");
    tools.extend(named!(
        connection_create,
        connection_delete,
        connection_get,
        " The same as the conn_ tool."
    ));
    tools
}

fn networks(bridge: &Bridge) -> Vec<Tool> {
    let mut tools = routed! { bridge;
        /// Builds a TouchDesigner network from a description, whole or not at all, as one undo
        /// step. Reports the errors of what it made.
        network_build: Edit (
            /// A COMP's path.
            parent: String,
            /// Each has `name` and `type`, and may have: `inputs` (names of siblings, as "name" or
            /// "name:OUTPUT"), `parameters`, `expressions` and `binds` (by parameter name), `flags`,
            /// `text` or `rows` for a DAT, `children`, `custom` (parameters, each with `name`,
            /// `style`, `page`, `label`, `size`, `default`, `min`, `max`, `slider`, `menu`),
            /// `comment`, `x` and `y`.
            nodes: Vec<Object>,
        ) -> (parent: String, created: Vec<String>, faults: Vec<Object>);

        /// Describes all that is in a COMP, in the form that network_build takes.
        network_export: Read (path: String) -> (parent: String, nodes: Vec<Object>);
    };
    let build = tools.remove(0).with_prompt(
        "wire_feedback_safely",
        "Adds a feedback loop to a TouchDesigner network, in a way that fades and can be undone.",
        &[("source", "the TOP that I name")],
        "Add a feedback loop after {source} in TouchDesigner.\n\
         1. Call bridge_mode. If a show is on, stop and tell me.\n\
         2. With one network_build beside the source, make a feedbackTOP fed by it, a levelTOP \
         after that with `opacity` 0.9, a compositeTOP of the source over the level, and a nullTOP. \
         Set the feedback's `top` to the composite. Never wire the composite back: that is a cook \
         loop. Keep the opacity below 1, or the picture burns to white.\n\
         3. Call node_errors_deep, then data_pixel_sample on the null twice. If it is clipped or \
         keeps rising, lower the opacity and pulse the feedback's `resetpulse`.\n\
         4. Only then wire the null onwards, and show me a render_screenshot.",
    );
    tools.insert(0, build);
    tools
}
