//! `--as KEY=SPEC`

use std::str::FromStr;

use glob::Pattern;

use super::declaration::{ArraySpec, Declaration, Dim, Spec};
use super::{DType, Encoding, Origin};
use crate::runtime::{limits, text};

const EXAMPLES: &str = "write KEY=SPEC, as in --as 'image_raw=uint8[height,width,3]'; SPEC is text, bytes, list, \
                        audio:RATE, or DTYPE[DIMS] with an optional base64: or zlib: before it";

#[derive(Clone, Debug)]
pub struct Hint {
    pub key: String,
    /// `key` as a glob, if it is one.
    pattern: Option<Pattern>,
    pub(super) declaration: Declaration,
}

impl Hint {
    pub fn matches(&self, key: &[u8]) -> bool {
        let by_glob = |pattern: &Pattern| pattern.matches(&String::from_utf8_lossy(key));
        self.key.as_bytes() == key || self.pattern.as_ref().is_some_and(by_glob)
    }
}

impl FromStr for Hint {
    type Err = String;

    fn from_str(hint: &str) -> Result<Self, String> {
        // A key may hold `=`, and so may a dimension's key, but nothing else in SPEC does.
        let spec_start = hint.rfind('[').filter(|_| hint.trim_end().ends_with(']')).unwrap_or(hint.len());
        let parsed = hint[..spec_start].rfind('=').ok_or_else(|| "there is no =".to_owned()).and_then(|at| {
            let (key, declaration) = (&hint[..at], parse_spec(hint[at + 1..].trim())?);
            // Runs of stars mean no more than one, and would make matching slow.
            let stars: Vec<&str> = key.split('*').collect();
            let last = stars.len() - 1;
            let parts =
                stars.iter().enumerate().filter(|&(at, part)| !part.is_empty() || at == 0 || at == last);
            let glob = parts.map(|(_, part)| *part).collect::<Vec<_>>().join("*");
            let pattern = Pattern::new(&glob).ok().filter(|_| key.contains(['*', '?', '[']));
            Ok(Self { key: key.into(), pattern, declaration })
        });
        parsed.map_err(|reason| format!("--as {}: {reason}; {EXAMPLES}", text::printable(hint)))
    }
}

fn parse_spec(spec: &str) -> Result<Declaration, String> {
    let mut declaration = Declaration { origin: Origin::Hint, ..Declaration::default() };
    let (head, dims) = spec.split_once('[').map_or((spec, None), |(head, dims)| (head, Some(dims)));
    let head = head.trim().to_ascii_lowercase();
    let (prefix, name) = head.split_once(':').map_or(("", &*head), |(prefix, name)| (prefix, name.trim()));
    match (prefix, name, dims) {
        ("", "text", None) => declaration.spec = Spec::Text,
        ("", "bytes", None) => declaration.spec = Spec::Bytes,
        ("", "list", None) => declaration.is_list = true,
        ("audio", rate, None) | ("", rate @ "audio", None) => {
            let rate = rate.parse().ok().filter(|rate| (1..=10_000_000).contains(rate));
            declaration.sample_rate = Some(rate.ok_or("audio needs samples a second, as in audio:16000")?);
        }
        _ => {
            let encoding = match prefix {
                "" => None,
                "base64" => Some(Encoding::Base64),
                "zlib" => Some(Encoding::Zlib),
                _ => return Err(format!("{} is no encoding", text::printable(prefix))),
            };
            let dtype = DType::named(name).ok_or_else(|| {
                format!("'{}' is none of {}", text::printable(name), text::first_few(DType::names(), 20))
            })?;
            let dims = dims.and_then(|dims| dims.strip_suffix(']'));
            let dims = parse_dims(
                dims.ok_or_else(|| format!("{dtype} needs dimensions in brackets, as in {dtype}[-1]"))?,
            )?;
            declaration.spec = Spec::Array(ArraySpec { encoding, dtype, dims });
        }
    }
    Ok(declaration)
}

fn parse_dims(dims: &str) -> Result<Vec<Dim>, String> {
    let dims = dims.trim().split_terminator(',').map(str::trim).map(|dim| match dim.parse() {
        Ok(size) => Ok(Dim::Fixed(size)),
        Err(_) if dim == "-1" => Ok(Dim::Unknown),
        Err(_) if dim.is_empty() || dim.contains(['[', ']']) || dim.parse::<f64>().is_ok() => {
            Err(format!("'{}' is no dimension", text::printable(dim)))
        }
        Err(_) => Ok(Dim::Key(dim.into())),
    });
    let dims = dims.collect::<Result<Vec<_>, _>>()?;
    if dims.iter().filter(|dim| **dim == Dim::Unknown).count() > 1 {
        return Err("only one dimension may be -1".into());
    }
    if dims.len() > limits::DIMENSIONS {
        return Err(format!("over the limit of {} dimensions", limits::DIMENSIONS));
    }
    Ok(dims)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hints_parse_as_people_type_them() {
        for (typed, key, spec) in [
            ("a=uint8[height, width,3]", "a", "uint8[height,width,3]"),
            ("a=b=ZLIB:Float32[-1,]", "a=b", "zlib:float32[-1]"),
            ("x[0]=int64[]", "x[0]", "int64[]"),
            ("a= text", "a", "text"),
        ] {
            let hint: Hint = typed.parse().unwrap();
            assert_eq!((hint.key.as_str(), hint.declaration.spec.to_string().as_str()), (key, spec));
            assert!(hint.matches(key.as_bytes()));
        }
        assert!("**/encoded=list".parse::<Hint>().unwrap().matches(b"0/main/encoded"));
    }

    #[test]
    fn malformed_hints_are_refused_with_an_example() {
        for typed in [
            "a",
            "a=",
            "a=uint7[1]",
            "a=uint8",
            "a=uint8[1",
            "a=uint8[-1,-1]",
            "a=uint8[-2]",
            "a=audio:0",
            "a=gz:int8[]",
        ] {
            assert!(typed.parse::<Hint>().unwrap_err().contains("image_raw=uint8["), "{typed}");
        }
    }
}
