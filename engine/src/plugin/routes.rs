//! Hands each gRPC call to the service's method of the same name.

use std::convert::Infallible;
use std::future;
use std::sync::Arc;

use tonic::body::Body;
use tonic::server::Grpc;
use tonic::{Request, Response, Status};
use tonic_prost::ProstCodec;

use super::replies::ReplyStream;
use super::service::Service;

pub async fn route(service: Arc<Service>, call: http::Request<Body>) -> Result<http::Response<Body>, Infallible> {
    Ok(match call.uri().path() {
        "/proto.Engine/Init" => answer(call, |request| service.init(request)).await,
        "/proto.Engine/Run" => answer(call, |request| service.clone().run(request)).await,
        "/proto.Engine/Shutdown" => answer(call, |request| service.clone().shutdown(request)).await,
        _ => Status::unimplemented("").into_http(),
    })
}

async fn answer<R: prost::Message + Default + 'static>(
    call: http::Request<Body>,
    method: impl Fn(R) -> ReplyStream,
) -> http::Response<Body> {
    let method = |request: Request<R>| future::ready(Ok::<_, Status>(Response::new(method(request.into_inner()))));
    // gRPC refuses a request over its limit before the engine sees it, and Terragrunt takes that refusal for success.
    let mut grpc = Grpc::new(ProstCodec::default()).max_decoding_message_size(usize::MAX);
    grpc.server_streaming(tower::service_fn(method), call).await
}
