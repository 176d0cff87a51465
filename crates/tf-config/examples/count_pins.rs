//! Parses the files that stdin lists, on one thread, and counts their pins. `make bench` measures tfmesh against it.

use std::error::Error;
use std::path::Path;

fn main() -> Result<(), Box<dyn Error>> {
    let mut count = 0;
    for path in std::io::stdin().lines() {
        tf_config::File::read(Path::new(&path?))?.each_pin(|_| count += 1)?;
    }
    println!("{count}");
    Ok(())
}
