//! `touchdesigner verify`: tries what the bridge assumes of TouchDesigner against the real one.

use std::{process::ExitCode, time::Duration};

use anyhow::Result;
use serde_json::{Value, json};
use server::Link;
use tools::Door;

use crate::{
    commands::CLIENT,
    finder::{self, Finder},
    home::Home,
    terminal,
};

const ROUND_TRIPS: usize = 21;

struct Trial {
    deck: Link<Finder>,
    failures: usize,
}

impl Trial {
    async fn call(&self, tool: &str, arguments: Value) -> Value {
        self.deck.call(Door::Rest, CLIENT, tool, &arguments).await.json.into()
    }

    fn report(&mut self, what: &str, holds: bool, answer: &Value) -> bool {
        if holds {
            terminal::print(format!("ok    {what}"));
        } else {
            self.failures += 1;
            terminal::print(format!("FAIL  {what}: {answer}"));
        }
        holds
    }

    /// Expects `wanted` at the JSON pointer `at` of a tool's answer.
    async fn expect(
        &mut self,
        what: &str,
        tool: &str,
        arguments: Value,
        at: &str,
        wanted: Value,
    ) -> bool {
        let answer = self.call(tool, arguments).await;
        self.report(what, answer.pointer(at) == Some(&wanted), &answer)
    }

    async fn reads(&mut self) {
        let version = self.call("bridge_router_version", json!({})).await;
        self.report(
            "the bridge is this release's",
            version["ok"] == true && version["notice"].is_null(),
            &version,
        );
        self.expect(
            "an operator is read",
            "node_get",
            json!({ "path": "/" }),
            "/family",
            json!("COMP"),
        )
        .await;
        let (mut times, mut last) = (Vec::new(), Value::Null);
        for _ in 0..ROUND_TRIPS {
            last = self.call("measure_verify", json!({})).await;
            times.extend(last["round_trip_ms"].as_f64());
        }
        times.sort_by(f64::total_cmp);
        let median = times.get(times.len() / 2).unwrap_or(&f64::NAN);
        self.report(&format!("a round trip takes {median} ms"), times.len() == ROUND_TRIPS, &last);
        let figures = self.call("measure_fps", json!({})).await;
        let has_all =
            ["fps", "frame_ms", "dropped_frames"].iter().all(|it| figures[it].is_number());
        self.report("the Perform CHOP has its channels", has_all, &figures);
    }

    async fn writes(&mut self, scratch: &str) {
        let (colour, level) = (format!("{scratch}/colour"), format!("{scratch}/level"));
        let set =
            |name: &str, value: Value| json!({ "path": colour, "name": name, "value": value });
        self.expect(
            "a value is set and read back",
            "par_set",
            set("colorg", json!(0.0)),
            "/changed/0/value",
            json!(0.0),
        )
        .await;
        self.expect(
            "a wrong menu name is refused",
            "par_set",
            set("operand", json!("nonsense")),
            "/error",
            json!("bad_value"),
        )
        .await;
        self.expect(
            "a misspelt name gets the nearest",
            "par_set",
            set("alpah", json!(1)),
            "/nearest",
            json!("alpha"),
        )
        .await;
        let driven =
            |expression| json!({ "path": colour, "name": "colorb", "expression": expression });
        self.expect(
            "an expression drives a value",
            "par_set_expression",
            driven("1 - 1"),
            "/value",
            json!(0.0),
        )
        .await;
        self.expect(
            "a failing expression is refused",
            "par_set_expression",
            driven("nonsense"),
            "/error",
            json!("bad_expression"),
        )
        .await;
        self.expect(
            "a wire is there",
            "conn_get",
            json!({ "path": level }),
            "/inputs/0/source",
            json!(colour),
        )
        .await;
        self.expect(
            "pixels are read without a stall",
            "data_pixel_sample",
            json!({ "path": level }),
            "/rgb",
            json!([1.0, 0.0, 0.0]),
        )
        .await;
        self.expect(
            "a picture comes back",
            "render_screenshot",
            json!({ "path": level, "max_width": 64 }),
            "/picture_size/0",
            json!(64),
        )
        .await;
        let expression = format!("op('{colour}').par.colorr + op('{scratch}').par.Amount");
        self.expect(
            "an expression is interpreted",
            "measure_verify",
            json!({ "expression": expression }),
            "/value",
            json!(1.5),
        )
        .await;
        self.expect(
            "a table is read",
            "data_dat",
            json!({ "path": format!("{scratch}/table") }),
            "/rows",
            json!([["é", "1"]]),
        )
        .await;
        self.expect(
            "a network is swept",
            "node_errors_deep",
            json!({ "path": scratch }),
            "/faults",
            json!([]),
        )
        .await;
        self.expect(
            "a network is exported",
            "network_export",
            json!({ "path": scratch }),
            "/ok",
            json!(true),
        )
        .await;
    }

    async fn paused(&mut self) {
        let was_playing = self.call("timeline_get", json!({})).await["playing"] == true;
        self.call("timeline_pause", json!({})).await;
        tokio::time::sleep(Duration::from_millis(300)).await;
        self.expect(
            "it answers while the timeline is paused",
            "timeline_get",
            json!({}),
            "/playing",
            json!(false),
        )
        .await;
        if was_playing {
            self.expect(
                "the timeline plays again",
                "timeline_play",
                json!({}),
                "/playing",
                json!(true),
            )
            .await;
        }
    }
}

pub async fn run(home: &Home) -> Result<ExitCode> {
    finder::starting(home)?.prepare().await?;
    let mut trial = Trial { deck: finder::as_operator(home), failures: 0 };
    let status = trial.deck.call(Door::Rest, CLIENT, "bridge_status", &Value::Null).await;
    if status.text("state") != "ok" {
        return Ok(terminal::refused(&status));
    }
    terminal::print("ok    the heartbeat is fresh");
    trial.reads().await;
    if trial.call("bridge_mode", json!({})).await["mode"] == "show" {
        terminal::note("A show is on, so nothing was tried that changes the project.");
        return Ok(terminal::exit_code(trial.failures == 0));
    }
    let name = format!("hydra_deck_verify{}", std::process::id());
    let scratch = format!("/{name}");
    let network = json!({ "parent": "/", "nodes": [{
        "name": name, "type": "baseCOMP", "custom": [{ "name": "Amount", "default": 0.5 }],
        "children": [
            { "name": "colour", "type": "constantTOP" },
            { "name": "level", "type": "levelTOP", "inputs": ["colour"] },
            { "name": "table", "type": "tableDAT", "rows": [["é", 1]] },
        ],
    }] });
    if trial.expect("a network is built", "network_build", network, "/ok", json!(true)).await {
        trial.writes(&scratch).await;
        let delete = json!({ "path": scratch });
        trial
            .expect("the scratch COMP is deleted", "node_delete", delete, "/deleted", json!(true))
            .await;
    }
    trial.paused().await;
    Ok(terminal::exit_code(trial.failures == 0))
}
