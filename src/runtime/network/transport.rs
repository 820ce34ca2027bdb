//! The HTTP transport, made to accept servers that answer a range correctly but with status 200.

use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};

#[derive(Debug)]
pub struct Lenient;

#[derive(Debug)]
struct Service(HttpClient);

impl HttpConnector for Lenient {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        // A program that embeds us may have chosen its own provider already, and that one stands.
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, which docs/buckets.md says")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        Ok(HttpClient::new(Service(ReqwestConnector::default().connect(options)?)))
    }
}

#[async_trait::async_trait]
impl HttpService for Service {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let mut response = self.0.execute(request).await?;
        // rclone does this. The library still holds Content-Range to the range that was asked for.
        if response.status() == 200 && response.headers().contains_key("content-range") {
            *response.status_mut() = 206.try_into().unwrap_or(response.status());
        }
        Ok(response)
    }
}
