//! What Luau's numbers and strings spell.

pub fn parse_number(text: &str) -> Option<f64> {
    if text.len() > 100 {
        return None;
    }
    let text = text.replace('_', "").to_ascii_lowercase();
    let whole = |digits, radix| u64::from_str_radix(digits, radix).ok().map(|it| it as f64);
    match (text.strip_prefix("0x"), text.strip_prefix("0b")) {
        (Some(digits), _) => whole(digits, 16),
        (_, Some(digits)) => whole(digits, 2),
        _ => text.parse().ok(),
    }
}

/// The text of a quoted string, and how many letters in it were written as escapes.
pub fn unescape(literal: &str) -> (String, usize) {
    let (mut bytes, mut hidden) = (Vec::new(), 0);
    let mut rest = literal.bytes().peekable();
    while let Some(byte) = rest.next() {
        if byte != b'\\' {
            bytes.push(byte);
            continue;
        }
        let first = rest.next_if(|byte| !byte.is_ascii_digit());
        if first == Some(b'u') {
            rest.next_if_eq(&b'{');
        }
        let mut digits = |radix: u32, most: usize| {
            let is_digit = |byte: &u8| char::from(*byte).is_digit(radix);
            let digits = std::iter::from_fn(|| rest.next_if(is_digit)).take(most);
            let digits: String = digits.map(char::from).collect();
            u32::from_str_radix(&digits, radix).unwrap_or_default()
        };
        let code = match first {
            None => digits(10, 3),
            Some(b'x') => digits(16, 2),
            Some(b'u') => digits(16, usize::MAX),
            Some(b'z') => {
                while rest.next_if(u8::is_ascii_whitespace).is_some() {}
                continue;
            }
            Some(other) => {
                let control = b"abtnvfr".iter().zip(7..).find(|(name, _)| **name == other);
                bytes.push(control.map_or(other, |(_, code)| code));
                continue;
            }
        };
        let character = char::from_u32(code).unwrap_or_default();
        hidden += usize::from(character.is_ascii_alphabetic());
        if first == Some(b'u') {
            rest.next_if_eq(&b'}');
            bytes.extend(character.to_string().bytes());
        } else {
            bytes.push(code as u8);
        }
    }
    (String::from_utf8_lossy(&bytes).into_owned(), hidden)
}
