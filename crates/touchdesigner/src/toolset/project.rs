//! The application, the timeline, and the project.

use tools::{Object, Tool};

use crate::bridge::Bridge;

pub fn tools(bridge: &Bridge) -> Vec<Tool> {
    macro_rules! on_timeline {
        ($($(#[doc = $description:literal])+ $name:ident: $effect:ident $arguments:tt;)*) => {
            routed! { bridge; $(
                $(#[doc = $description])+
                $name: $effect $arguments -> (
                    rate: f64, start: f64, end: f64, range_start: f64, range_end: f64, r#loop: bool,
                    frame: f64, seconds: f64, playing: bool,
                );
            )* }
        };
    }
    let mut tools = routed! { bridge;
        /// The open TouchDesigner project, and its top networks.
        project_info: Read () -> (
            name: String, folder: String, cook_rate: f64, realtime: bool, perform_mode: bool,
            networks: Vec<String>,
        );

        /// Saves as TouchDesigner's own Save does, which may replace the project's file. Prefer
        /// bridge_save_increment.
        project_save: Destructive (
            /// A new .toe to save as.
            file: Option<String>,
        ) -> (file: String, written: Vec<String>);

        /// Loads a .tox from the project's folder or an allowed one. Its scripts run.
        project_import_tox: Edit (
            file: String,
            /// /project1 if left out.
            parent: Option<String>,
        ) -> (path: String, r#type: String, file: String);

        /// Saves a COMP as a new .tox.
        project_export_tox: Edit (
            path: String,
            /// A relative path starts at the project's folder.
            file: String,
            /// Takes the name of an existing file, which is kept as NAME.replaced.N.
            overwrite: Option<bool>,
        ) -> (path: String, file: String, bytes: u64, old_file: Option<String>);

        /// Asks TouchDesigner for an answer, and for its view of the show lock.
        system_ping: Read () -> (pid: u32, lock: Object);

        /// TouchDesigner's version, licence and system.
        system_info: Read () -> (
            product: String, td_version: String, td_build: String, os: String, python: String,
            non_commercial: bool, pid: u32, bridge: String,
        );
    };
    let info = tools.remove(0).with_resource("bridge://project");
    tools.insert(0, info);
    tools.extend(on_timeline! {
        /// TouchDesigner's timeline. Frames count from 1.
        timeline_get: Read ();

        /// Moves TouchDesigner's timeline, or changes its rate or range.
        timeline_set: Tweak (
            frame: Option<f64>,
            seconds: Option<f64>,
            rate: Option<f64>,
            start: Option<f64>,
            end: Option<f64>,
            range_start: Option<f64>,
            range_end: Option<f64>,
            r#loop: Option<bool>,
        );

        /// Plays TouchDesigner's timeline.
        timeline_play: Tweak ();

        /// Pauses TouchDesigner's timeline, which stops the picture. The bridge goes on answering.
        timeline_pause: Tweak ();
    });
    tools
}
