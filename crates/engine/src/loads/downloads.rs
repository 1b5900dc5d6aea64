//! Downloads, kept on disk so that a set plays offline.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::tls::{RootCerts, TlsConfig};

use super::{Kind, decode};

const TIMEOUT: Duration = Duration::from_secs(15);
/// With a copy to fall back on, a bad network is not waited for.
const REFRESH_TIMEOUT: Duration = Duration::from_millis(1500);
/// A remote server is not asked again sooner than this, so editing a block stays quick.
const REFRESH_AFTER: Duration = Duration::from_secs(600);

fn is_loopback(url: &url::Url) -> bool {
    match url.host() {
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(url::Host::Domain("localhost")),
    }
}

fn download(url: &url::Url, kind: Kind, timeout: Duration) -> Result<Vec<u8>, ureq::Error> {
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    let mut config = ureq::Agent::config_builder()
        .timeout_global(Some(timeout))
        .user_agent(concat!("hydra-deck/", env!("CARGO_PKG_VERSION")))
        .tls_config(tls);
    if is_loopback(url) {
        config = config.proxy(None);
    }
    let mut response = config.build().new_agent().get(url.as_str()).call()?;
    response.body_mut().with_config().limit(kind.max_bytes()).read_to_vec()
}

fn store(path: &Path, folder: &Path, bytes: &[u8]) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// The path of a copy of `url`. Only what decodes is kept, so a venue's login page replaces nothing.
pub fn fetch(cache: &Path, url: &url::Url, kind: Kind, fresh: bool) -> Result<PathBuf, String> {
    let folder = cache.join("downloads");
    let path = folder.join(format!("{:x}", Sha256::digest(url.as_str())));
    let modified = path.metadata().and_then(|metadata| metadata.modified()).ok();
    let age = modified.map(|modified| modified.elapsed().unwrap_or(Duration::MAX));
    if age.is_some_and(|age| !fresh || (age < REFRESH_AFTER && !is_loopback(url))) {
        return Ok(path);
    }
    let timeout = if age.is_some() { REFRESH_TIMEOUT } else { TIMEOUT };
    let stored =
        download(url, kind, timeout).map_err(|error| error.to_string()).and_then(|bytes| {
            decode(kind, &bytes)?;
            store(&path, &folder, &bytes)
                .map_err(|error| format!("cannot keep it in {}: {error}", folder.display()))
        });
    match stored {
        Err(reason) if age.is_none() => return Err(reason),
        // The copy counts as checked, so that the next edit does not wait for the network again.
        Err(_) => drop(
            std::fs::File::options()
                .write(true)
                .open(&path)
                .and_then(|file| file.set_modified(std::time::SystemTime::now())),
        ),
        Ok(()) => {}
    }
    Ok(path)
}
