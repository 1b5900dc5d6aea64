//! Which hosts a pattern names, and which addresses are public.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde::{Deserialize, Serialize};
use url::Url;

/// `example.org`, `*.example.org` or `*`, perhaps with a port.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Host {
    /// As URLs spell it, and empty for `*`.
    name: String,
    has_wildcard: bool,
    port: Option<u16>,
}

impl TryFrom<String> for Host {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let bad = || format!("{text:?} is not a host, such as example.org, *.example.org or *");
        let (name, port) = match text.trim().rsplit_once(':') {
            Some((name, port)) if !port.ends_with(']') => {
                (name, Some(port.parse().map_err(|_| bad())?))
            }
            _ => (text.trim(), None),
        };
        let has_wildcard = name.starts_with('*');
        if name == "*" {
            return Ok(Self { name: String::new(), has_wildcard, port });
        }
        let name = url::Host::parse(name.strip_prefix("*.").unwrap_or(name)).map_err(|_| bad())?;
        let name = name.to_string().trim_end_matches('.').to_owned();
        if name.is_empty() || name.contains('*') {
            return Err(bad());
        }
        Ok(Self { name, has_wildcard, port })
    }
}

impl From<Host> for String {
    fn from(Host { name, has_wildcard, port }: Host) -> Self {
        let star = if name.is_empty() {
            "*"
        } else if has_wildcard {
            "*."
        } else {
            ""
        };
        format!("{star}{name}{}", port.map_or(String::new(), |port| format!(":{port}")))
    }
}

impl Host {
    pub fn has_wildcard(&self) -> bool {
        self.has_wildcard
    }

    pub fn allows(&self, url: &Url) -> bool {
        let name = url.host_str().unwrap_or_default().trim_end_matches('.').into();
        self.covers(&Self { name, has_wildcard: false, port: url.port_or_known_default() })
    }

    pub fn covers(&self, other: &Self) -> bool {
        let is_below = other.name.strip_suffix(&self.name).is_some_and(|it| it.ends_with('.'));
        let is_named = match self.has_wildcard {
            true => self.name.is_empty() || is_below || self.name == other.name,
            false => self.name == other.name && !other.has_wildcard,
        };
        is_named && self.port.is_none_or(|port| other.port == Some(port))
    }
}

/// IANA's special-purpose blocks that are not reachable across the internet.
const SPECIAL_V4: [([u8; 4], u32); 14] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => !SPECIAL_V4.iter().any(|&(block, bits)| {
            (address.to_bits() ^ u32::from_be_bytes(block)) >> (32 - bits) == 0
        }),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let carried =
        |shift: u32| is_public(Ipv4Addr::from((address.to_bits() >> shift) as u32).into());
    match address.segments() {
        // NAT64 and 6to4 lead to the IPv4 address inside.
        [0x64, 0xff9b, 0, 0, 0, 0, ..] => carried(0),
        [0x2002, ..] => carried(80),
        // Protocol assignments, Teredo among them, and documentation.
        [0x2001, ..=0x1ff | 0xdb8, ..] | [0x3fff, ..=0xfff, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn host(text: &str) -> Host {
        text.to_owned().try_into().unwrap()
    }

    #[test]
    fn tells_public_addresses_from_the_rest() {
        let private = "0.0.0.0 10.1.2.3 100.64.0.1 100.127.255.255 127.0.0.1 127.255.0.9 \
            169.254.7.7 172.16.0.1 172.31.255.255 192.0.0.8 192.168.1.1 198.19.0.1 224.0.0.251 \
            255.255.255.255 :: ::1 ::127.0.0.1 fc00::1 fd12::1 fe80::1 fec0::1 ff02::1 2001::1 \
            2001:db8::1 64:ff9b:1::1";
        let public = "1.2.3.4 9.255.255.255 100.128.0.0 172.15.255.255 172.32.0.0 192.169.0.1 \
            223.255.255.255 2001:200::1 2600::1";
        for (addresses, verdict) in [(private, false), (public, true)] {
            for address in addresses.split_whitespace() {
                assert_eq!(is_public(address.parse().unwrap()), verdict, "{address}");
            }
        }
    }

    #[test]
    fn a_pattern_names_its_hosts_and_no_lookalike() {
        for (pattern, url, verdict) in [
            ("Example.org", "https://EXAMPLE.org./a", true),
            ("example.org", "https://www.example.org", false),
            ("example.org", "https://example.org@other.test", false),
            ("*.example.org", "https://a.b.example.org", true),
            ("*.example.org", "https://example.org", true),
            ("*.example.org", "https://badexample.org", false),
            ("bücher.test", "http://xn--bcher-kva.test", true),
            ("example.org:443", "https://example.org", true),
            ("example.org:443", "http://example.org", false),
            ("127.0.0.1", "http://2130706433:81", true),
            ("[::1]", "http://[0::1]:81", true),
            ("*", "http://any.test", true),
        ] {
            assert_eq!(host(pattern).allows(&url.parse().unwrap()), verdict, "{pattern} {url}");
        }
        for bad in ["", "https://example.org", "example.org/path", "a*.org", "*."] {
            assert!(Host::try_from(bad.to_owned()).is_err(), "{bad}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(8),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn an_address_keeps_its_verdict_inside_ipv6(bits: u32) {
            let address = Ipv4Addr::from(bits);
            let bits = u128::from(bits);
            for wrapped in [0xffff << 32 | bits, 0x0064_ff9b << 96 | bits, 0x2002 << 112 | bits << 80] {
                prop_assert_eq!(is_public(Ipv6Addr::from(wrapped).into()), is_public(address.into()));
            }
        }

        #[test]
        fn a_covered_pattern_reaches_no_further(
            wide in r"(\*|(\*\.)?[ab](\.[ab])?)(:8[01])?",
            narrow in r"(\*|(\*\.)?[ab](\.[ab])?)(:8[01])?",
            url in r"http://[ab](\.[ab]){0,2}:8[01]",
        ) {
            let (wide, narrow, url) = (host(&wide), host(&narrow), url.parse().unwrap());
            prop_assert!(!wide.covers(&narrow) || !narrow.allows(&url) || wide.allows(&url));
            prop_assert_eq!(host(&String::from(wide.clone())), wide);
        }
    }
}
