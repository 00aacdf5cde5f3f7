import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import round.Program;

public record Client(String address, String topic, String group, List<String> settings) implements Program {
    /** By codec. They are kept, so that they live through whatever happens to the broker. */
    private static final Map<String, KafkaProducer<String, String>> PRODUCERS = new HashMap<>();

    public static void main(String[] arguments) {
        System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "warn");
        System.setProperty("org.slf4j.simpleLogger.log.org.apache.kafka.clients.consumer.internals", "info");
        var settings = List.of(arguments).subList(3, arguments.length);
        new Client(arguments[0], arguments[1], arguments[2], settings).serve(arguments[1]);
    }

    @Override
    public void create(int partitionCount) throws Exception {
        try (var admin = Admin.create(Map.of("bootstrap.servers", address))) {
            admin.createTopics(List.of(new NewTopic(topic, partitionCount, (short) 1))).all().get();
        }
    }

    @Override
    public void produce(String codec, List<ProducerRecord<String, String>> records) throws Exception {
        Map<String, Object> config = Map.of("bootstrap.servers", address, "compression.type", codec);
        var producer = PRODUCERS.computeIfAbsent(
                codec, unused -> new KafkaProducer<>(config, new StringSerializer(), new StringSerializer()));
        for (var acknowledgement : records.stream().map(producer::send).toList()) {
            acknowledgement.get();
        }
    }

    @Override
    public void consume(Future<?> stop) {
        var config = new HashMap<String, Object>(Map.of(
                "bootstrap.servers", address,
                "group.id", group,
                "auto.offset.reset", "earliest",
                "enable.auto.commit", false));
        settings.stream().map(setting -> setting.split("=", 2)).forEach(pair -> config.put(pair[0], pair[1]));
        try (var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of(topic), new ConsumerRebalanceListener() {
                @Override
                public void onPartitionsAssigned(Collection<TopicPartition> added) {
                    Program.sayOwns(consumer.assignment());
                }

                @Override
                public void onPartitionsRevoked(Collection<TopicPartition> revoked) {
                    Program.sayOwns(consumer.assignment().stream().filter(each -> !revoked.contains(each)).toList());
                }
            });
            while (!stop.isDone()) {
                for (var record : consumer.poll(Duration.ofMillis(50))) {
                    var partition = new TopicPartition(topic, record.partition());
                    try {
                        consumer.commitSync(Map.of(partition, new OffsetAndMetadata(record.offset() + 1)));
                    } catch (KafkaException error) {
                        System.out.println("refused " + record.partition() + " " + record.offset());
                        System.err.println(error);
                    }
                    Program.sayRecord(record);
                }
            }
        }
    }
}
