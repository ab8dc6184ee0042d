//! What stands for a script's text in comparisons.

/// Tells versions of a text apart, and is cheap in Luau, where `plugin/sync/main.luau` has its twin.
/// It is not meant to withstand a forger.
pub fn digest(text: &str) -> String {
    let (mut first, mut second) = (0_u64, 0_u64);
    for bytes in text.as_bytes().chunks(4) {
        let word = (bytes.iter().rev()).fold(0, |word, &byte| (word << 8) | u64::from(byte));
        first = (first * 1_000_003 + word) % 4_294_967_291;
        second = (second * 999_331 + word) % 4_294_967_279;
    }
    format!("{}-{first}-{second}", text.len())
}
