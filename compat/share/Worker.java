import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.AcknowledgeType;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Java's share consumer. scenarios.py describes what it does. */
public class Worker {
    public static void main(String[] arguments) {
        Map<String, Object> config = Map.of(
                "bootstrap.servers", arguments[0], "group.id", arguments[1], "share.acknowledgement.mode", "explicit");
        var stop = CompletableFuture.runAsync(() -> new java.util.Scanner(System.in).hasNextLine());
        try (var consumer = new KafkaShareConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of(arguments[1]));
            while (!stop.isDone()) {
                var report = new StringBuilder();
                for (var record : consumer.poll(Duration.ofMillis(50))) {
                    int count = record.deliveryCount().orElseThrow();
                    var plan = record.value().split(",");
                    var verdict = plan[Math.min(count, plan.length) - 1];
                    var line = "delivery %s %d %s%n".formatted(record.key(), count, verdict);
                    while (verdict.equals("hang")) {
                        System.out.print(line);
                        line = "";
                        LockSupport.park();
                    }
                    consumer.acknowledge(record, AcknowledgeType.valueOf(verdict.toUpperCase()));
                    report.append(line);
                }
                consumer.commitSync().values().forEach(outcome -> outcome.ifPresent(error -> {
                    throw error;
                }));
                System.out.print(report);
            }
        }
    }
}
