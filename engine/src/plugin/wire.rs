//! The messages and the service that build.rs generates from engine.proto.

tonic::include_proto!("proto");
