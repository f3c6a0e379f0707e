//! `-mattr`.

/// The features as `"target-features"` has them.
pub fn feature_list(features: &[String]) -> String {
    let signed = |feature: &String| {
        if feature.starts_with(['+', '-']) { feature.to_lowercase() } else { format!("+{}", feature.to_lowercase()) }
    };
    features.iter().filter(|feature| !feature.is_empty()).map(signed).collect::<Vec<_>>().join(",")
}
