//! Downloads, kept on disk so that a set plays offline.

use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use ureq::tls::{RootCerts, TlsConfig};

use super::{Kind, check_start, decode};

const TIMEOUT: Duration = Duration::from_secs(15);
/// Within the time that the deck gives a dry run.
const VIDEO_TIMEOUT: Duration = Duration::from_secs(40);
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

fn download(
    url: &url::Url,
    kind: Kind,
    timeout: Duration,
    file: &mut NamedTempFile,
) -> Result<u64, ureq::Error> {
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    let mut config = ureq::Agent::config_builder()
        .timeout_global(Some(timeout))
        .user_agent(concat!("hydra-deck/", env!("CARGO_PKG_VERSION")))
        .tls_config(tls);
    if is_loopback(url) {
        config = config.proxy(None);
    }
    let mut response = config.build().new_agent().get(url.as_str()).call()?;
    let mut body = response.body_mut().with_config().limit(kind.max_bytes()).reader();
    Ok(std::io::copy(&mut body, file)?)
}

fn store(
    url: &url::Url,
    kind: Kind,
    timeout: Duration,
    path: &Path,
    folder: &Path,
) -> Result<(), String> {
    let unkept = |error: std::io::Error| format!("cannot keep it in {}: {error}", folder.display());
    std::fs::create_dir_all(folder).map_err(unkept)?;
    let mut file = NamedTempFile::new_in(folder).map_err(unkept)?;
    download(url, kind, timeout, &mut file).map_err(|error| match error {
        ureq::Error::Timeout(_) if kind == Kind::Video => {
            format!("it did not arrive within {timeout:?}; download it into the media folder")
        }
        other => other.to_string(),
    })?;
    if kind == Kind::Video {
        check_start(file.path(), kind)?;
    } else {
        decode(kind, &std::fs::read(file.path()).map_err(unkept)?)?;
    }
    file.as_file().sync_all().map_err(unkept)?;
    file.persist(path).map(drop).map_err(|failure| unkept(failure.error))
}

/// The path of a copy of `url`. Only what decodes is kept, so a venue's login page replaces nothing.
pub fn fetch(cache: &Path, url: &url::Url, kind: Kind, fresh: bool) -> Result<PathBuf, String> {
    let folder = cache.join("downloads");
    let path = folder.join(format!("{:x}", Sha256::digest(url.as_str())));
    let modified = path.metadata().and_then(|metadata| metadata.modified()).ok();
    let age = modified.map(|modified| modified.elapsed().unwrap_or(Duration::MAX));
    // A video is too large to fetch again on the chance that it has changed.
    let fresh = fresh && kind != Kind::Video;
    if age.is_some_and(|age| !fresh || (age < REFRESH_AFTER && !is_loopback(url))) {
        return Ok(path);
    }
    let timeout = match (age, kind) {
        (Some(_), _) => REFRESH_TIMEOUT,
        (None, Kind::Video) => VIDEO_TIMEOUT,
        (None, _) => TIMEOUT,
    };
    match store(url, kind, timeout, &path, &folder) {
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
