package dev.quorumlog.broker.transport.kafka.admin;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import com.google.common.collect.LinkedHashMultiset;
import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import dev.quorumlog.broker.contract.call.AccessOperations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.service.security.Credentials;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.wire.BadRequestException;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.broker.transport.kafka.wire.Limits;
import dev.quorumlog.v1.AlterCredentialsRequest;
import dev.quorumlog.v1.AlterCredentialsRequest.Change;
import dev.quorumlog.v1.DescribeCredentialsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.ScramCredential;
import dev.quorumlog.v1.StoredUser;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.apache.kafka.common.message.AlterUserScramCredentialsRequestData;
import org.apache.kafka.common.message.AlterUserScramCredentialsResponseData;
import org.apache.kafka.common.message.AlterUserScramCredentialsResponseData.AlterUserScramCredentialsResult;
import org.apache.kafka.common.message.DescribeUserScramCredentialsRequestData;
import org.apache.kafka.common.message.DescribeUserScramCredentialsResponseData;
import org.apache.kafka.common.message.DescribeUserScramCredentialsResponseData.CredentialInfo;
import org.apache.kafka.common.message.DescribeUserScramCredentialsResponseData.DescribeUserScramCredentialsResult;
import org.jspecify.annotations.Nullable;

/** AlterUserScramCredentials and DescribeUserScramCredentials. */
public final class ScramAdministration {
  private ScramAdministration() {}

  public static CompletableFuture<AlterUserScramCredentialsResponseData> alter(
      Exchange exchange, AlterUserScramCredentialsRequestData request) {
    if (request.upsertions().size() > Limits.CALLS) {
      throw new BadRequestException("it sets more than " + Limits.CALLS + " credentials at once");
    }
    Map<String, Change.Builder> byUser = new LinkedHashMap<>();
    Function<String, Change.Builder> of =
        name -> byUser.computeIfAbsent(name, first -> Change.newBuilder().setUser(name));
    request.deletions().forEach(gone -> of.apply(gone.name()).addRemoveValue(gone.mechanism()));
    for (var set : request.upsertions()) {
      of.apply(set.name())
          .addSet(
              Credentials.fromSalted(
                  set.mechanism(), set.iterations(), set.salt(), set.saltedPassword()));
    }
    var changes = AlterCredentialsRequest.newBuilder();
    byUser.values().forEach(changes::addChanges);
    return exchange
        .call(AccessOperations.ALTER_CREDENTIALS, changes.build())
        .thenApply(
            outcome -> {
              var answer = new AlterUserScramCredentialsResponseData();
              for (String user : byUser.keySet()) {
                Refusal result = outcome.refusalOr(all -> all.getResults(answer.results().size()));
                answer
                    .results()
                    .add(
                        new AlterUserScramCredentialsResult()
                            .setUser(user)
                            .setErrorCode(Codes.of(result))
                            .setErrorMessage(Codes.message(result)));
              }
              return answer;
            });
  }

  public static CompletableFuture<DescribeUserScramCredentialsResponseData> describe(
      Exchange exchange, DescribeUserScramCredentialsRequestData request) {
    Multiset<String> named = LinkedHashMultiset.create();
    if (request.users() != null) {
      request.users().forEach(user -> named.add(user.name()));
    }
    return exchange
        .call(
            AccessOperations.DESCRIBE_CREDENTIALS, DescribeCredentialsRequest.getDefaultInstance())
        .thenApply(
            outcome -> {
              Map<String, StoredUser> stored =
                  Maps.uniqueIndex(outcome.value().getUsersList(), StoredUser::getName);
              var answer =
                  new DescribeUserScramCredentialsResponseData()
                      .setErrorCode(Codes.of(outcome.refusal()))
                      .setErrorMessage(Codes.message(outcome.refusal()));
              for (String name : named.isEmpty() ? stored.keySet() : named.elementSet()) {
                Refusal refusal =
                    outcome.refusalOr(
                        all -> objection(name, named.count(name), stored.containsKey(name)));
                answer.results().add(result(name, refusal, stored.get(name)));
              }
              return answer;
            });
  }

  private static Refusal objection(String name, int times, boolean exists) {
    if (times > 1) {
      return Refusals.of(ErrorCode.DUPLICATE_RESOURCE, "The request names a user twice.");
    }
    return exists
        ? Refusal.getDefaultInstance()
        : Refusals.of(
            ErrorCode.RESOURCE_NOT_FOUND, "The cluster stores no password of " + quote(name) + ".");
  }

  private static DescribeUserScramCredentialsResult result(
      String name, Refusal refusal, @Nullable StoredUser user) {
    var result =
        new DescribeUserScramCredentialsResult()
            .setUser(name)
            .setErrorCode(Codes.of(refusal))
            .setErrorMessage(Codes.message(refusal));
    if (user != null && !Codes.isRefusal(refusal)) {
      for (ScramCredential credential : user.getCredentialsList()) {
        result
            .credentialInfos()
            .add(
                new CredentialInfo()
                    .setMechanism((byte) credential.getMechanismValue())
                    .setIterations(credential.getIterations()));
      }
    }
    return result;
  }
}
