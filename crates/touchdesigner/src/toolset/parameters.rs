//! Parameters, and Python.

use serde_json::Value;
use tools::{Object, Tool};

use crate::bridge::Bridge;

pub fn tools(bridge: &Bridge) -> Vec<Tool> {
    routed! { bridge;
        /// A TouchDesigner parameter's present value, and its expression if it has one.
        par_get: Read (path: String, name: String) -> (
            path: String, name: String, mode: String, expression: Option<String>,
            bind: Option<String>, value: Value, fault: Option<String>,
        );

        /// An operator's parameters, with their values.
        par_get_all: Read (
            path: String,
            /// Names to list, with * and ?.
            pattern: Option<String>,
            /// Leaves out those at their default.
            changed_only: Option<bool>,
        ) -> (path: String, parameters: Vec<Object>);

        /// What a parameter takes: its style, default, limits and menu.
        par_info: Read (path: String, name: String) -> (
            path: String, name: String, mode: String, expression: Option<String>,
            bind: Option<String>, value: Value, fault: Option<String>, label: String, page: String,
            style: String, default: Value, custom: bool, enabled: bool, read_only: bool,
            help: Option<String>, menu_names: Option<Vec<String>>, menu_labels: Option<Vec<String>>,
            min: Option<f64>, max: Option<f64>, slider: Option<Vec<f64>>,
        );

        /// Sets one parameter, or several at once. Each value is checked first and read back after,
        /// and the answer has what it was before. Outside a show, a value ends an expression.
        par_set: Tweak (
            path: String,
            /// Such as tx. The parts of a tuple are separate.
            name: Option<String>,
            /// A number, true or false, a menu's name, or text.
            #[schemars(extend("x-any-scalar" = true))] value: Option<String>,
            /// Values by name: all are set, or none.
            values: Option<Object>,
        ) -> (path: String, changed: Vec<Object>);

        /// Drives a parameter by a Python expression. One that fails is not kept.
        par_set_expression: Edit (path: String, name: String, expression: String) -> (
            path: String, name: String, mode: String, expression: String, value: Value,
            fault: Option<String>, previous: Object,
        );

        /// Presses a pulse or momentary parameter.
        par_pulse: Tweak (path: String, name: String) -> (path: String, name: String);

        /// Runs Python in TouchDesigner, in a namespace of its own and with all its powers. Returns
        /// what it printed, and the value of its last expression or of `result`.
        script_exec: Destructive (code: String) -> (value: Value, output: String);

        /// Lists TouchDesigner's Python classes, which include the operator types.
        script_class_list: Read (
            contains: Option<String>,
            /// Only the operator types of a family, such as TOP.
            family: Option<String>,
        ) -> (classes: Vec<String>);

        /// The methods and members of a TouchDesigner class, such as noiseTOP or Par.
        script_class_detail: Read (name: String) -> (
            name: String, help: String, bases: Vec<String>, methods: Vec<Object>,
            members: Vec<Object>,
        );

        /// The help of a module, class or member that TouchDesigner has loaded, such as td.OP.cook.
        /// It imports nothing.
        script_module_help: Read (name: String) -> (name: String, help: String, members: Vec<String>);
    }
}
