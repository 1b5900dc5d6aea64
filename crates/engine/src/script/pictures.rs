//! The pixels that a session's outputs hold.

use std::rc::Rc;

use super::host::{TextureRef, edit};
use super::{Fault, Session, call};
use crate::content::Content;

const OUTPUTS: u8 = 4;

impl Session {
    /// An output's buffers, newest first.
    fn buffers(&self, output: u8) -> Result<Vec<Rc<Content>>, Fault> {
        self.run(|_, api| {
            let textures: Vec<TextureRef> = call(api, "buffers", (output,))?;
            Ok(textures.iter().map(|texture| edit(texture, |texture| texture.picture())).collect())
        })
    }

    /// The latest frame of an output, or of the screen.
    pub fn picture(&self, output: Option<u8>) -> Result<Rc<Content>, Fault> {
        match (output, self.host.shown.borrow().clone()) {
            (None, Some(shown)) => Ok(shown),
            _ => Ok(self.buffers(output.unwrap_or(0))?.swap_remove(0)),
        }
    }

    /// Takes over the pixels of the outputs that this session draws into, so that feedback goes on.
    pub fn inherit(&self, from: &Self) -> Result<(), Fault> {
        // What is left of a session that ran out of memory can still be read.
        from.heap.exhausted.set(false);
        for output in 0..OUTPUTS {
            if self.ask("isDrawn", (output,))?
                && let Ok(contents) = from.buffers(output)
            {
                self.run(|_, api| {
                    let textures: Vec<TextureRef> = call(api, "buffers", (output,))?;
                    textures.iter().zip(contents).for_each(|(texture, content)| {
                        edit(texture, |texture| texture.content = content)
                    });
                    Ok(())
                })?;
            }
        }
        Ok(())
    }
}
