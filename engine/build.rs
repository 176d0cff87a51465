//! Generates the gRPC server. protox parses the schema, so building needs no protoc.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let schema = protox::compile(["engine.proto"], ["proto"])?;
    tonic_prost_build::configure()
        .build_client(false)
        // Requests carry the user's environment, so they must not be printable.
        .skip_debug([".proto.SessionRequest", ".proto.RunRequest", ".proto.MetaValue"])
        .compile_fds(schema)?;
    Ok(())
}
