//! Where injected faults act on a request.

use kafka_protocol::ResponseError;

use super::{ApiError, Call};
use crate::fault::Loss;
use crate::security::Resource;

const CAUSE: &str = "a fault was injected; see ottla fault list";

impl Call<'_> {
    /// For a request that admits no resource, and still has a place for an error.
    pub fn admit_request(&self) -> Result<(), ApiError> {
        self.meet_faults(None)
    }

    pub(super) fn meet_faults(&self, resource: Option<Resource<'_>>) -> Result<(), ApiError> {
        let error = self.strikes.as_ref().and_then(|strikes| strikes.lock().meet(resource));
        error.map_or(Ok(()), |error| Err(ApiError::new(error, CAUSE)))
    }

    /// The injected error, if it is one of those that the response carries at its top level.
    pub fn injected(&self, top_level: &[ResponseError]) -> Result<(), ApiError> {
        let error =
            self.strikes.as_ref().and_then(|strikes| strikes.lock().meet_if(|error| top_level.contains(&error)));
        error.map_or(Ok(()), |error| Err(ApiError::new(error, CAUSE)))
    }

    pub(super) fn loses_request(&self) -> bool {
        self.strikes.as_ref().is_some_and(|strikes| strikes.lock().loss() == Some(Loss::Request))
    }

    /// Acts between the request's effect and its reply.
    pub(super) async fn suffer_faults(&self) {
        let Some(strikes) = &self.strikes else { return };
        let delay = strikes.lock().delay();
        let loss = strikes.lock().loss();
        if !delay.is_zero() {
            _ = tokio::time::timeout(delay, self.connection.closed()).await;
        }
        if let Some(loss) = loss {
            self.close_connection(format!("a fault drops its {loss}"));
        }
    }
}
