use kafka_protocol::messages::alter_user_scram_credentials_request::ScramCredentialDeletion;

use super::*;

fn deletion(user: &str, mechanism: i8) -> AlterUserScramCredentialsRequest {
    let deletion = ScramCredentialDeletion::default().with_name(text(user)).with_mechanism(mechanism);
    AlterUserScramCredentialsRequest::default().with_deletions(vec![deletion])
}

#[test]
fn a_credential_is_described_replaced_and_deleted() {
    let broker = secured();
    let (mut admin, user) = (broker.client(), new_user());
    let logs_in = |password| broker.client_of("SECURE").log_in_by_scram(&user, password).is_ok();
    admin.set_password(&user, "first");
    let everybody = admin.call(0, &credentials_request(&[])).results;
    let infos = &everybody.iter().find(|result| result.user == user).unwrap().credential_infos;
    assert_eq!(Vec::from_iter(infos.iter().map(|info| (info.mechanism, info.iterations))), [(1, 4096)]);

    admin.set_password(&user, "second");
    admin.settle("only the new password works", |_| logs_in("second") && !logs_in("first"));
    assert_eq!(status(admin.call(0, &deletion(&user, 1)).results[0].error_code), Ok(()));
    admin.settle("the user is gone", |_| !logs_in("second"));
    assert_eq!(status(admin.call(0, &credentials_request(&[&user])).results[0].error_code), Err(ResourceNotFound));
}

#[test]
fn a_change_that_makes_no_sense_is_refused_with_its_own_code() {
    let broker = secured();
    let (mut admin, user) = (broker.client(), new_user());
    let set = set_password_request(&user, "secret");
    let with_iterations = |count| set.clone().with_upsertions(vec![set.upsertions[0].clone().with_iterations(count)]);
    for (request, expected) in [
        (with_iterations(4095), UnacceptableCredential),
        (with_iterations(16385), UnacceptableCredential),
        (set_password_request("", "secret"), UnacceptableCredential),
        (deletion(&user, 1), ResourceNotFound),
        (deletion(&user, 3), UnsupportedSaslMechanism),
        (set.clone().with_upsertions([set.upsertions.clone(), set.upsertions.clone()].concat()), DuplicateResource),
    ] {
        let results = admin.call(0, &request).results;
        assert_eq!(Vec::from_iter(results.iter().map(|result| status(result.error_code))), [Err(expected)]);
    }
    let results = admin.call(0, &credentials_request(&[&user, &user])).results;
    assert_eq!(Vec::from_iter(results.iter().map(|result| status(result.error_code))), [Err(DuplicateResource)]);
}
