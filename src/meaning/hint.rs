//! Hints: what the user says of a key with `--as KEY=SPEC`.

use std::str::FromStr;

use super::declaration::{Declaration, DeclaredArray, Dim, MAX_SAMPLE_RATE, Spec};
use super::{DType, Encoding, KeyPattern, Origin};
use crate::runtime::{limits, text};

const SPECS: &str = "SPEC is text, bytes, list, audio:RATE, message, message:NAME, [DIMS], or DTYPE[DIMS] with an \
                     optional base64:, zlib: or varint: before it";
const NEEDS_RATE: &str = "audio needs samples a second, as in audio:16000";

#[derive(Clone, Debug)]
pub struct Hint {
    pub key: String,
    /// As it was written.
    pub spec: String,
    pub source: HintSource,
    pattern: KeyPattern,
    pub(super) declaration: Declaration,
}

#[derive(Clone, Debug)]
pub enum HintSource {
    Flag,
    /// With the file's name and the line.
    File(String),
    Guess,
}

impl Hint {
    /// An error says what is wrong with the spec, and what it may be.
    pub fn new(key: &str, spec: &str, source: HintSource) -> Result<Self, String> {
        let spec = spec.trim();
        let declaration = parse_spec(spec).map_err(|reason| format!("{reason}; {SPECS}"))?;
        Ok(Self { key: key.into(), spec: spec.into(), source, pattern: KeyPattern::new(key), declaration })
    }

    pub fn matches(&self, key: &[u8]) -> bool {
        self.pattern.matches(key)
    }

    /// For the start of a message.
    pub fn as_typed(&self) -> String {
        let key = text::printable(&self.key);
        match &self.source {
            HintSource::Flag => format!("--as {key}"),
            HintSource::File(place) => format!("{place}: the hint for {key}"),
            HintSource::Guess => format!("the guess for {key}"),
        }
    }

    /// Whether a later hint for the same key leaves nothing of it.
    pub fn is_replaced_by(&self, later: &Self) -> bool {
        let states_all = !matches!(later.declaration.spec, Spec::Any | Spec::Shape(_));
        states_all && !matches!(self.declaration.spec, Spec::Any) && later.matches(self.key.as_bytes())
    }

    /// The type of message that it names.
    pub fn message_name(&self) -> Option<&str> {
        match &self.declaration.spec {
            Spec::Message(name) => name.as_deref(),
            _ => None,
        }
    }
}

impl FromStr for Hint {
    type Err = String;

    fn from_str(hint: &str) -> Result<Self, String> {
        const EXAMPLE: &str = "write KEY=SPEC, as in --as 'image_raw=uint8[height,width,3]'";
        parse_hint(hint).map_err(|reason| format!("--as {}: {reason}; {EXAMPLE}", text::printable(hint)))
    }
}

fn parse_hint(hint: &str) -> Result<Hint, String> {
    // A key may hold `=`, and so may a dimension's key, but nothing else in SPEC does.
    let before_dims = match hint.rsplit_once('[') {
        Some((before, _)) if hint.trim_end().ends_with(']') => before,
        _ => hint,
    };
    let equals = before_dims.rfind('=').ok_or("there is no =")?;
    Hint::new(&hint[..equals], &hint[equals + 1..], HintSource::Flag)
}

/// A SPEC is `PREFIX:NAME[DIMS]`. It has a name or dimensions at least.
fn parse_spec(spec: &str) -> Result<Declaration, String> {
    let (head, after_bracket) = match spec.split_once('[') {
        Some((head, after_bracket)) => (head, Some(after_bracket)),
        None => (spec, None),
    };
    let (prefix, typed_name) = head.split_once(':').unwrap_or(("", head));
    let prefix = prefix.trim().to_ascii_lowercase();
    let name = typed_name.trim().to_ascii_lowercase();

    let mut declaration = Declaration { origin: Origin::Hint, ..Declaration::default() };
    match (prefix.as_str(), name.as_str(), after_bracket) {
        ("", "text", None) => declaration.spec = Spec::Text,
        ("", "bytes", None) => declaration.spec = Spec::Bytes,
        ("", "list", None) => declaration.is_list = true,
        ("", "audio", None) => return Err(NEEDS_RATE.into()),
        ("audio", rate, None) => declaration.sample_rate = Some(parse_rate(rate)?),
        ("", "message", None) => declaration.spec = Spec::Message(None),
        ("message", _, None) => declaration.spec = Spec::Message(Some(typed_name.trim().into())),
        ("", "", Some(after_bracket)) => {
            let dims = after_bracket.strip_suffix(']').ok_or("there is no ] at its end")?;
            declaration.spec = Spec::Shape(parse_dims(dims)?);
        }
        (prefix, name, _) => declaration.spec = Spec::Array(parse_array(prefix, name, after_bracket)?),
    }
    Ok(declaration)
}

fn parse_rate(rate: &str) -> Result<u32, String> {
    match rate.parse() {
        Ok(rate) if (1..=MAX_SAMPLE_RATE).contains(&rate) => Ok(rate),
        _ => Err(NEEDS_RATE.into()),
    }
}

fn parse_array(encoding: &str, dtype: &str, after_bracket: Option<&str>) -> Result<DeclaredArray, String> {
    let encoding = match encoding {
        "" => None,
        "base64" => Some(Encoding::Base64),
        "zlib" => Some(Encoding::Zlib),
        "varint" if dtype.ends_with("int64") => Some(Encoding::Varint),
        "varint" => return Err("varints are int64 or uint64".into()),
        _ => return Err(format!("{} is no encoding", text::printable(encoding))),
    };
    let Some(dtype) = DType::named(dtype) else {
        let names: Vec<&str> = DType::names().collect();
        return Err(format!("'{}' is none of {}", text::printable(dtype), names.join(", ")));
    };
    let Some(dims) = after_bracket.and_then(|rest| rest.strip_suffix(']')) else {
        return Err(format!("{dtype} needs dimensions in brackets, as in {dtype}[-1]"));
    };
    Ok(DeclaredArray { encoding, dtype, dims: parse_dims(dims)? })
}

fn parse_dims(dims: &str) -> Result<Vec<Dim>, String> {
    let words = dims.trim().split_terminator(',').map(str::trim);
    let dims: Vec<Dim> = words.map(parse_dim).collect::<Result<_, _>>()?;
    if dims.iter().filter(|dim| **dim == Dim::Unknown).count() > 1 {
        return Err("only one dimension may be -1".into());
    }
    if dims.len() > limits::DIMENSIONS {
        return Err(format!("over the limit of {} dimensions", limits::DIMENSIONS));
    }
    Ok(dims)
}

fn parse_dim(word: &str) -> Result<Dim, String> {
    if let Ok(size) = word.parse() {
        return Ok(Dim::Fixed(size));
    }
    if word == "-1" {
        return Ok(Dim::Unknown);
    }
    let is_other_number = word.parse::<f64>().is_ok();
    if word.is_empty() || word.contains(['[', ']']) || is_other_number {
        return Err(format!("'{}' is no dimension", text::printable(word)));
    }
    Ok(Dim::Key(word.into()))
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
            ("a=[64, 64]", "a", "[64,64]"),
            ("a=Message: pkg.Name", "a", "message:pkg.Name"),
        ] {
            let hint: Hint = typed.parse().unwrap();
            assert_eq!(hint.key, key);
            assert_eq!(hint.declaration.spec.to_string(), spec);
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
            "a=[3",
            "a=zlib:[3]",
            "a=varint:int8[-1]",
        ] {
            assert!(typed.parse::<Hint>().unwrap_err().contains("image_raw=uint8["), "{typed}");
        }
    }
}
