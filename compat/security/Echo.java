import java.io.BufferedReader;
import java.io.FileReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** For each input line "FILE TOPIC MILLISECONDS", writes records with those settings for that long and reads them back. */
public class Echo {
    public static void main(String[] arguments) throws Exception {
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            var words = line.split(" ");
            var settings = new Properties();
            settings.load(new FileReader(words[0]));
            System.out.println("outcome " + outcome(settings, words[1], Long.parseLong(words[2])));
        }
    }

    static String outcome(Properties settings, String topic, long durationMs) throws Exception {
        // With no retries, a connection that the broker closes is a failure.
        settings.putAll(java.util.Map.of("enable.idempotence", "false", "retries", "0"));
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
                var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            var partition = new TopicPartition(topic, 0);
            consumer.assign(List.of(partition));
            long end = System.currentTimeMillis() + durationMs;
            do {
                var value = Long.toString(System.nanoTime()).repeat(10_000);
                consumer.seek(partition, producer.send(new ProducerRecord<>(topic, 0, null, value)).get().offset());
                if (!consumer.poll(Duration.ofMinutes(1)).iterator().next().value().equals(value)) {
                    return "garbled";
                }
            } while (System.currentTimeMillis() < end);
            return "served";
        } catch (ExecutionException | AuthorizationException error) {
            var cause = error instanceof ExecutionException ? error.getCause() : error;
            if (cause instanceof AuthorizationException) {
                return "denied";
            }
            return cause instanceof AuthenticationException ? "rejected" : cause.toString();
        }
    }
}
