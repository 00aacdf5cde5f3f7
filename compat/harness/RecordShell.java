import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Carries out the commands of records.py. A command and its answer are each one line of tab-separated fields. */
public class RecordShell {
    private final String address;
    private final Admin admin;
    private final Map<String, KafkaProducer<String, String>> producers = new HashMap<>();
    private final Map<String, KafkaConsumer<String, String>> consumers = new HashMap<>();

    private RecordShell(String address) {
        this.address = address;
        admin = Admin.create(Map.of("bootstrap.servers", address));
    }

    public static void main(String[] arguments) {
        try {
            var shell = new RecordShell(arguments[0]);
            var commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
            for (String line; (line = commands.readLine()) != null; ) {
                System.out.println("done\t" + String.join("\t", shell.run(List.of(line.split("\t", -1)))));
            }
        } catch (Exception error) {
            error.printStackTrace();
        }
        Runtime.getRuntime().halt(0);
    }

    private List<String> run(List<String> fields) throws Exception {
        var topic = fields.get(1);
        switch (fields.get(0)) {
            case "create" -> {
                var partitionCount = Integer.parseInt(fields.get(2));
                admin.createTopics(List.of(new NewTopic(topic, partitionCount, (short) 1))).all().get();
            }
            case "write" -> write(topic, fields.get(2), fields.subList(3, fields.size()));
            case "read" -> {
                return read(topic, fields.get(2));
            }
            default -> throw new IllegalArgumentException(fields.get(0));
        }
        return List.of();
    }

    private void write(String topic, String transactionalId, List<String> keysAndValues) throws Exception {
        var producer = producers.computeIfAbsent(transactionalId, this::newProducer);
        for (int index = 0; index < keysAndValues.size(); index += 2) {
            producer.send(new ProducerRecord<>(topic, keysAndValues.get(index), keysAndValues.get(index + 1))).get();
        }
    }

    private KafkaProducer<String, String> newProducer(String transactionalId) {
        var config = new HashMap<String, Object>(Map.of("bootstrap.servers", address, "linger.ms", 0));
        if (transactionalId.isEmpty()) {
            return new KafkaProducer<>(config, new StringSerializer(), new StringSerializer());
        }
        config.putAll(Map.of("transactional.id", transactionalId, "transaction.timeout.ms", 900_000));
        var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer());
        producer.initTransactions();
        producer.beginTransaction();
        return producer;
    }

    private List<String> read(String topic, String isolation) {
        var consumer = consumers.computeIfAbsent(isolation, this::newConsumer);
        var partitions = consumer.partitionsFor(topic).stream().map(it -> new TopicPartition(topic, it.partition())).toList();
        consumer.assign(partitions);
        consumer.seekToBeginning(partitions);
        var ends = consumer.endOffsets(partitions);
        var keysAndValues = new ArrayList<String>();
        while (partitions.stream().anyMatch(partition -> consumer.position(partition) < ends.get(partition))) {
            for (var record : consumer.poll(Duration.ofMillis(50))) {
                keysAndValues.addAll(List.of(String.valueOf(record.key()), record.value()));
            }
        }
        return keysAndValues;
    }

    private KafkaConsumer<String, String> newConsumer(String isolation) {
        Map<String, Object> config = Map.of(
                "bootstrap.servers", address, "isolation.level", isolation, "allow.auto.create.topics", false);
        return new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer());
    }
}
