//! Paths and URLs that ffmpeg can take for nothing else.

use std::ffi::OsString;
use std::io;
use std::path::Path;

/// Formats that hold their own media. Playlists and scripts (`concat`, `hls`, `dash`) could name
/// other files, and `image2` reads `%d` in a name as a pattern.
const MEDIA_FORMATS: &str = "aac,ac3,aiff,ape,apng,asf,au,avi,caf,dv,flac,flv,gif,h264,hevc,ivf,\
    m4v,matroska,mjpeg,mov,mp3,mpeg,mpegts,mpegvideo,mpjpeg,mxf,nut,ogg,w64,wav,wv,yuv4mpegpipe";
const WEB_PROTOCOLS: &str = "http,https,tcp,tls,crypto";

/// Something to read, named by a user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    address: OsString,
    is_url: bool,
}

impl Input {
    /// A local file, whatever its name looks like.
    pub fn file(path: impl AsRef<Path>) -> io::Result<Self> {
        Ok(Self { address: file_argument(path.as_ref())?, is_url: false })
    }

    /// An `http` or `https` URL. Neither it nor a playlist behind it can reach a local file.
    pub fn url(url: &str) -> io::Result<Self> {
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let scheme = scheme.to_ascii_lowercase();
        if !matches!(scheme.as_str(), "http" | "https") || rest.contains(char::is_control) {
            let fault = format!("{url:?} is not an http or https URL");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, fault));
        }
        Ok(Self { address: format!("{scheme}://{rest}").into(), is_url: true })
    }

    /// For ffmpeg or ffprobe. They end in `-i ADDRESS`, so put the input's own options first.
    pub fn args(&self) -> Vec<OsString> {
        let (protocols, formats) = if self.is_url {
            (WEB_PROTOCOLS, format!("{MEDIA_FORMATS},hls"))
        } else {
            ("file", MEDIA_FORMATS.to_owned())
        };
        let options = ["-protocol_whitelist", protocols, "-format_whitelist", &formats, "-i"];
        options.into_iter().map(OsString::from).chain([self.address.clone()]).collect()
    }
}

/// `file:` and the absolute path. For an output, also name its format with `-f`.
pub fn file_argument(path: &Path) -> io::Result<OsString> {
    let mut argument = OsString::from("file:");
    argument.push(std::path::absolute(path)?);
    Ok(argument)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_looks_like_an_option_or_a_protocol_is_a_file() {
        let here = std::env::current_dir().unwrap();
        for name in ["-y", "concat:a|b", "pipe:0", "é 100%d.mp4"] {
            let expected = format!("file:{}", here.join(name).display());
            assert_eq!(Input::file(name).unwrap().args().last().unwrap(), expected.as_str());
        }
    }

    #[test]
    fn only_web_addresses_are_urls() {
        for url in ["file:///a", "concat:http://a", "-i", "rtmp://a", "http://a/\r\nHost: b", ""] {
            assert!(Input::url(url).is_err(), "{url}");
        }
        let args = Input::url("HTTP://127.0.0.1/A.mp4").unwrap().args();
        assert_eq!(args.last().unwrap(), "http://127.0.0.1/A.mp4");
        assert_eq!(args[1], WEB_PROTOCOLS);
    }
}
