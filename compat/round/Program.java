package round;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/** The command loop of the Java programs. driver.py describes the commands. */
public interface Program {
    void create(int partitionCount) throws Exception;

    void produce(String codec, List<ProducerRecord<String, String>> records) throws Exception;

    void consume(Future<?> stop) throws Exception;

    /** Obeys commands and then exits, whatever threads the client has left running. */
    default void serve(String topic) {
        var commands = new BufferedReader(new InputStreamReader(System.in, UTF_8)).lines().iterator();
        System.out.println("ready");
        try {
            while (commands.hasNext()) {
                var words = commands.next().split(" ");
                switch (words[0]) {
                    case "create" -> {
                        create(Integer.parseInt(words[1]));
                        System.out.println("created");
                    }
                    case "produce" -> {
                        produce(words[1], Arrays.stream(words).skip(3).map(r -> parse(topic, r, words[2])).toList());
                        System.out.println("produced");
                    }
                    case "consume" -> {
                        consume(CompletableFuture.runAsync(commands::next));
                        System.out.println("closed");
                    }
                    default -> throw new IllegalArgumentException("unknown command " + words[0]);
                }
            }
        } catch (Exception error) {
            error.printStackTrace();
            System.exit(1);
        }
        System.exit(0);
    }

    private static ProducerRecord<String, String> parse(String topic, String keyAndValue, String headers) {
        var parts = keyAndValue.split(":");
        var record = new ProducerRecord<>(topic, parts[0], parts[1]);
        for (var header : headers.split(",")) {
            var nameAndValue = header.split("=");
            record.headers().add(nameAndValue[0], nameAndValue[1].getBytes(UTF_8));
        }
        return record;
    }

    static void sayOwns(Collection<TopicPartition> partitions) {
        System.out.println("owns" + partitions.stream().map(each -> " " + each.partition()).collect(joining()));
    }

    static void sayRecord(ConsumerRecord<String, String> record) {
        var headers = Arrays.stream(record.headers().toArray())
                .map(header -> header.key() + "=" + new String(header.value(), UTF_8))
                .collect(joining(","));
        System.out.println(
                "record %d %d %s %s %s"
                        .formatted(record.partition(), record.offset(), record.key(), record.value(), headers));
    }
}
