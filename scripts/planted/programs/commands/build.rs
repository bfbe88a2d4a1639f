// Computes for as long as the file `seconds` says, and notes its CPU time.
use std::{fs, time::Instant};

#[inline(never)]
fn derive_tables(seconds: f64) -> u64 {
    let (start, mut hash) = (Instant::now(), 0u64);
    while start.elapsed().as_secs_f64() < seconds {
        let mut i = 0;
        while i < 20_000 {
            hash = (hash ^ i) % 1_000_003 * 31;
            i += 1;
        }
    }
    hash
}

fn main() {
    println!("cargo:rerun-if-changed=seconds");
    let seconds = fs::read_to_string("seconds").unwrap().trim().parse().unwrap();
    println!("cargo:rustc-env=HASH={}", derive_tables(seconds));
    let stat = fs::read_to_string("/proc/self/schedstat").unwrap();
    let running_ns: f64 = stat.split(' ').next().unwrap().parse().unwrap();
    fs::write("clock", (running_ns / 1e9).to_string()).unwrap();
}
