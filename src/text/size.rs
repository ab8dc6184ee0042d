//! Sizes and counts, as people type and read them.

const UNITS: [(&str, f64); 4] = [("GB", 1e9), ("MB", 1e6), ("KB", 1e3), ("B", 1.0)];

pub fn size(bytes: u64) -> String {
    let bytes = bytes as f64;
    let (unit, worth) = UNITS
        .into_iter()
        .find(|(_, worth)| bytes >= *worth)
        .unwrap_or(("B", 1.0));
    format!("{:.1} {unit}", bytes / worth)
}

/// A bare number is refused: whoever means megabytes by it would lose the whole history.
pub fn parse_size(text: &str) -> Result<u64, &'static str> {
    let text = text.trim().to_uppercase();
    let binary = [("GIB", 1 << 30), ("MIB", 1 << 20), ("KIB", 1 << 10)];
    let binary = binary.map(|(unit, worth): (_, u32)| (unit, f64::from(worth)));
    let bytes = binary.into_iter().chain(UNITS).find_map(|(unit, worth)| {
        Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * worth)
    });
    let bytes = bytes.filter(|bytes| bytes.is_finite() && bytes.is_sign_positive());
    bytes
        .map(|bytes| bytes as u64)
        .ok_or("expected a size with its unit, like 500MB or 2GB")
}

/// `count(2, "part")` is "2 parts".
pub fn count(number: u64, noun: &str) -> String {
    let after_a_consonant = |stem: &&str| !stem.ends_with(['a', 'e', 'o', 'u']);
    match (number, noun.strip_suffix('y').filter(after_a_consonant)) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{number} {stem}ies"),
        (_, None) => format!("{number} {noun}s"),
    }
}
