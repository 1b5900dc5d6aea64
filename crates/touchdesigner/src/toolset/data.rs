//! What operators hold, and what they cost.

use serde_json::Value;
use tools::{Object, Tool};

use crate::bridge::Bridge;

pub fn tools(bridge: &Bridge) -> Vec<Tool> {
    let mut tools = routed! { bridge;
        /// Measures a TOP's picture: luma, mean colour, and whether it is dark, solid or clipped.
        /// `digest` changes when the picture does. It does not stall the GPU.
        data_pixel_sample: Read (path: String) -> (
            path: String, width: u32, height: u32, luma: Object, rgb: Vec<f64>, dark: bool,
            solid: bool, clipped: bool, not_finite: f64, digest: String,
        );

        /// A TOP's size and format, and its picture if asked.
        data_top: Read (
            path: String,
            picture: Option<bool>,
            /// 640 if left out.
            #[schemars(range(min = 1, max = 2000))] max_width: Option<u32>,
        ) -> (
            path: String, width: u32, height: u32, pixel_format: String, gpu_bytes: u64,
            picture_size: Option<Vec<u32>>,
        ) + picture;

        /// A CHOP's channels and samples, up to 20,000 values. NaN and Infinity come as words.
        data_chop: Read (
            path: String,
            /// Names to list, with * and ?.
            channels: Option<String>,
            /// The first sample, from 0.
            start: Option<u32>,
            /// Of each channel; 100 if left out.
            samples: Option<u32>,
        ) -> (
            path: String, num_channels: u64, num_samples: u64, rate: f64, channels: Vec<Object>,
            truncated: bool,
        );

        /// A SOP's counts, bounds and first points, or a POP's counts.
        data_sop: Read (
            path: String,
            /// 100 if left out.
            #[schemars(range(max = 2000))] points: Option<u32>,
        ) -> (
            path: String, num_points: u64, num_prims: u64, num_vertices: Option<u64>,
            bounds: Option<Object>, attributes: Option<Vec<String>>, points: Option<Vec<Value>>,
        );

        /// A DAT's text or table.
        data_dat: Read (
            path: String,
            /// The first line or row, from 0.
            start: Option<u32>,
            /// 500 if left out.
            rows: Option<u32>,
        ) -> (
            path: String, num_rows: u64, num_cols: Option<u64>, text: Option<String>,
            rows: Option<Vec<Vec<String>>>, truncated: bool,
        );

        /// Replaces a DAT's text or table, or adds to it.
        data_dat_write: Edit (
            path: String,
            text: Option<String>,
            /// A list of cells for each row.
            rows: Option<Vec<Vec<Value>>>,
            append: Option<bool>,
            /// Allows it for a DAT that is synced to a file, which changes too.
            write_file: Option<bool>,
        ) -> (path: String, num_rows: u64, characters: u64);

        /// Shows a TOP's picture. With `file`, also saves it at full size, as render_export does.
        render_screenshot: Edit (
            path: String,
            file: Option<String>,
            overwrite: Option<bool>,
            /// 640 if left out.
            #[schemars(range(min = 1, max = 2000))] max_width: Option<u32>,
        ) -> (
            path: String, width: u32, height: u32, file: Option<String>, bytes: Option<u64>,
            old_file: Option<String>, picture_size: Vec<u32>,
        ) + picture;

        /// Saves a TOP's picture as a new file.
        render_export: Edit (
            path: String,
            /// png, jpg, tif, bmp, exr or dds. A relative path starts at the project's folder.
            file: String,
            /// Takes the name of an existing file, which is kept as NAME.replaced.N.
            overwrite: Option<bool>,
        ) -> (
            path: String, width: u32, height: u32, file: String, bytes: u64,
            old_file: Option<String>,
        );

        /// Ranks TouchDesigner's operators by the time that they take to cook.
        measure_cooktimes: Read (
            /// The root if left out.
            path: Option<String>,
            /// 20 if left out.
            #[schemars(range(max = 1000))] limit: Option<u32>,
            /// Also those that have not cooked in 120 frames, at their last cost.
            include_idle: Option<bool>,
        ) -> (scanned: u64, cooking: u64, total_ms: f64, nodes: Vec<Object>);

        /// TouchDesigner's frame rate and frame time, its drops since the bridge started, and the
        /// commands that wait.
        measure_fps: Read () -> (
            cook_rate: f64, realtime: bool, playing: bool, fps: Option<f64>, frame_ms: Option<f64>,
            dropped_frames: Option<u64>, gpu_memory_mb: Option<f64>,
            gpu_memory_total_mb: Option<f64>, cpu_memory_mb: Option<f64>, queued: u64,
        );

        /// Whether TouchDesigner's frames advance, its GPU memory, and the load of NVIDIA cards.
        measure_gpu: Read () -> (
            rendering: bool, gpu_memory_mb: Option<f64>, gpu_memory_total_mb: Option<f64>,
            nvidia: Option<Vec<Object>>,
        );

        /// Evaluates a read-only expression in TouchDesigner, and times the round trip. Use it to
        /// confirm a change by its effect before you report success.
        measure_verify: Read (
            /// Such as op('/project1/lfo1')['chan1'] > 0. absTime.frame if left out.
            expression: Option<String>,
        ) -> (expression: String, value: Value, round_trip_ms: f64);

        /// Follows COMPs that name their source in a custom Src or Srcpath parameter. `broken` ones
        /// name nothing that exists, and `orphans` have no source and feed none.
        measure_chain: Read (
            /// /project1 if left out.
            path: Option<String>,
        ) -> (links: Vec<Object>, broken: Vec<String>, orphans: Vec<String>, ends: Vec<String>);
    };
    let sample = tools.remove(0).with_prompt(
        "diagnose_dark_output",
        "Finds where a TouchDesigner picture turns black.",
        &[("output", "/project1/out1")],
        "{output} in TouchDesigner looks dark. Find out why, and change nothing.\n\
         1. Call bridge_health and timeline_get: it may be frozen or paused.\n\
         2. Call data_pixel_sample on it. If it is not dark, the fault is after TouchDesigner.\n\
         3. Follow conn_get upstream, and measure_chain across COMPs. Sample each TOP, until you \
         have the first dark one whose input is not.\n\
         4. Call node_get and node_errors on that one. Look for opacity or brightness at 0, a \
         missing file, a bypass or lock, a failing expression, and values that are not finite.\n\
         5. Tell me the operator, the evidence and the smallest fix.",
    );
    tools.insert(0, sample);
    tools
}
