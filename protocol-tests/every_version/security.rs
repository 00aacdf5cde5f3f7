//! On a broker that protects nothing. `security/` has those that do.

use crate::support::security::*;
use crate::support::*;

pub fn create_acls(broker: &Broker, version: i16) {
    let reply = broker.client().call(version, &create_acls_request(&[allow("ann", Operation::Read, On::Topic, "a")]));
    assert_eq!(status(reply.results[0].error_code), Err(SecurityDisabled));
}

pub fn delete_acls(broker: &Broker, version: i16) {
    let reply = broker.client().call(version, &delete_acls_request(acls_request("ann")));
    assert_eq!(status(reply.filter_results[0].error_code), Err(SecurityDisabled));
}

pub fn sasl_handshake(broker: &Broker, version: i16) {
    assert_eq!(status(broker.client().call(version, &handshake_request("PLAIN")).error_code), Err(IllegalSaslState));
}

pub fn sasl_authenticate(broker: &Broker, version: i16) {
    let reply = broker.client().call(version, &SaslAuthenticateRequest::default());
    assert_eq!(status(reply.error_code), Err(IllegalSaslState));
}

pub fn credentials(broker: &Broker, _version: i16) {
    broker.client().set_password(&unique::<StrBytes>("user"), "secret");
}

pub fn quotas(broker: &Broker, version: i16) {
    let (mut client, user) = (broker.client(), unique::<StrBytes>("user"));
    let reply = client.call(version, &set_quota_request(&[("user", Some(&user))], "producer_byte_rate", Some(5.0)));
    assert_eq!(status(reply.entries[0].error_code), Ok(()));
    client.settle("the quota is listed", |client| {
        client.call(version, &quotas_request("user", &user)).entries.unwrap().iter().any(|it| it.values[0].value == 5.0)
    });
}
