//! The x86 processors, by the features that matter to vectorization and to code generation.

const V2: &str = "+sse4.2,+popcnt,+cx16";
const V3: &str = "+avx2,+f16c,+fma,+bmi,+bmi2,+lzcnt,+movbe";

/// A feature brings those that it builds on.
#[rustfmt::skip]
const PROCESSORS: &[(&[&str], &str)] = &[
    (&[], "generic"),
    (&["+sse2"], "x86-64 pentium4 pentium-m athlon-fx athlon64 k8 opteron"),
    (&["+sse3"], "prescott athlon64-sse3 k8-sse3 opteron-sse3"),
    (&["+sse3,+cx16"], "nocona amdfam10 barcelona"),
    (&["+ssse3,+cx16"], "core2 atom bonnell btver1"),
    (&["+sse4.1,+cx16"], "penryn"),
    (&[V2], "x86-64-v2 nehalem corei7 westmere"),
    (&[V2, "+movbe"], "silvermont slm goldmont goldmont-plus tremont"),
    (&[V2, "+avx"], "sandybridge corei7-avx bdver1"),
    (&[V2, "+avx,+f16c"], "ivybridge core-avx-i"),
    (&[V2, "+avx,+f16c,+bmi,+lzcnt,+movbe"], "btver2"),
    (&[V2, "+avx,+f16c,+bmi,+lzcnt,+fma"], "bdver2 bdver3"),
    (&[V2, V3], "x86-64-v3 haswell core-avx2 broadwell skylake alderlake raptorlake meteorlake arrowlake arrowlake-s \
        lunarlake pantherlake wildcatlake gracemont sierraforest grandridge clearwaterforest bdver4 znver1 znver2 znver3"),
    (&[V2, V3, "+avx512f"], "knl knm"),
    (&[V2, V3, "+avx512f,+avx512vl"], "x86-64-v4 skx skylake-avx512 cascadelake cooperlake cannonlake icelake-client \
        icelake-server rocketlake tigerlake sapphirerapids emeraldrapids graniterapids graniterapids-d diamondrapids \
        novalake znver4 znver5"),
];

/// The features of a known processor, each as `"target-features"` would mention it.
pub fn x86_features(processor: &str) -> Option<impl Iterator<Item = &'static str> + use<>> {
    let (lists, _) = PROCESSORS.iter().find(|(_, names)| names.split(' ').any(|name| name == processor))?;
    Some(lists.iter().flat_map(|list| list.split(',')))
}

/// Whether LLVM knows a feature of this name. `tools/generate_tables.py` makes the list.
pub fn is_x86_feature(name: &str) -> bool {
    include_str!("x86_feature_names.txt").lines().any(|known| known == name)
}

/// What `native` stands for: the highest level of x86-64 that this machine has, and all its features.
pub fn x86_host() -> (&'static str, Vec<&'static str>) {
    let features = host_features();
    let is_met = |level: &&str| x86_features(level).is_some_and(|mut needed| needed.all(|one| features.contains(&one)));
    (["x86-64-v4", "x86-64-v3", "x86-64-v2"].into_iter().find(is_met).unwrap_or("x86-64"), features)
}

#[cfg(target_arch = "x86_64")]
fn host_features() -> Vec<&'static str> {
    macro_rules! detected {
        ($($name:tt $mention:literal),*) => { [$(is_x86_feature_detected!($name).then_some($mention)),*] };
    }
    let all = detected!("sse3" "+sse3", "ssse3" "+ssse3", "sse4.1" "+sse4.1", "sse4.2" "+sse4.2", "avx" "+avx",
        "avx2" "+avx2", "avx512f" "+avx512f", "avx512vl" "+avx512vl", "f16c" "+f16c", "fma" "+fma", "popcnt" "+popcnt",
        "cmpxchg16b" "+cx16", "bmi1" "+bmi", "bmi2" "+bmi2", "lzcnt" "+lzcnt", "movbe" "+movbe", "aes" "+aes",
        "pclmulqdq" "+pclmul", "sha" "+sha");
    all.into_iter().flatten().collect()
}

#[cfg(not(target_arch = "x86_64"))]
fn host_features() -> Vec<&'static str> {
    Vec::new()
}
