//! The benchmark's floor for JSON: checks that stdin is valid, and builds and writes nothing.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let text = std::io::read_to_string(std::io::stdin())?;
    serde_json::from_str::<serde::de::IgnoredAny>(&text)?;
    Ok(())
}
