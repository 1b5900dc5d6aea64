//! `inputs.json`: the inputs that are on, and what each control is bound to. They belong to the
//! room, so they stay through every change of piece, and come back after a restart.

use std::time::{Duration, SystemTime};

use inputs::{AudioSource, Setup};
use tokio::sync::Mutex;
use tools::blocking;

use crate::live::Hydra;

const FILE: &str = "inputs.json";
/// A control is learnt between calls.
const POLL: Duration = Duration::from_millis(250);

/// Held while the file is read or written, so that the last setup is the one that stays.
static FILE_IN_USE: Mutex<()> = Mutex::const_new(());

/// A tool must not change the setup before the stored one has been taken up.
pub async fn wait_until_restored(hydra: &Hydra) {
    while !hydra.inputs.is_restored() {
        tokio::time::sleep(POLL / 25).await;
    }
}

pub async fn keep(hydra: &Hydra) {
    let _in_use = FILE_IN_USE.lock().await;
    let (path, setup) = (hydra.home.join(FILE), hydra.inputs.setup());
    if let Err(error) = blocking(move || piece::write_side_file(&path, &setup)).await {
        hydra.log().notice(format!("The inputs work, but {FILE} cannot be written: {error}."));
    }
}

async fn restore(hydra: &Hydra) {
    let path = hydra.home.join(FILE);
    let read = blocking(move || piece::read_side_file::<Setup>(&path, SystemTime::now())).await;
    let setup = read.unwrap_or_else(|damage| {
        hydra.log().damage.push(damage);
        None
    });
    let mut setup = setup.unwrap_or_default();
    // Any MCP client may start the deck, days later.
    if let Some(AudioSource::File { speakers, .. }) = &mut setup.audio {
        *speakers = false;
    }
    let (audio, osc) = (setup.audio.clone(), setup.osc);
    hydra.inputs.restore(setup);
    if let Some(address) = osc
        && let Err(fault) = hydra.inputs.start_osc(address).await
    {
        hydra.log().notice(fault.say);
    }
    if let Some(source) = audio
        && let Err(fault) = super::audio::listen(hydra, source, true).await
    {
        hydra.log().notice(format!("The deck hears nothing yet. {}", fault.say));
    }
    hydra.inputs.note_restored();
}

pub async fn restore_and_keep(hydra: &Hydra) {
    restore(hydra).await;
    let mut kept = hydra.inputs.setup();
    loop {
        tokio::time::sleep(POLL).await;
        let setup = hydra.inputs.setup();
        if setup != kept {
            keep(hydra).await;
            kept = setup;
        }
    }
}
