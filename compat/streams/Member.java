import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import round.Program;

/** Streams as a member of the round's group, to be timed. It commits just after it prints a record. */
public record Member(Client client) implements Program {
    public static void main(String[] arguments) {
        var settings = List.of(arguments).subList(3, arguments.length);
        new Member(new Client(arguments[0], arguments[1], arguments[2], settings)).serve(arguments[1]);
    }

    @Override
    public void create(int partitionCount) throws Exception {
        client.create(partitionCount);
    }

    @Override
    public void produce(String codec, List<ProducerRecord<String, String>> records) throws Exception {
        client.produce(codec, records);
    }

    @Override
    public void consume(Future<?> stop) throws Exception {
        var settings = new Properties();
        settings.put("bootstrap.servers", client.address());
        settings.put("application.id", client.group());
        settings.put("state.dir", Files.createTempDirectory(Path.of("."), "state").toString());
        settings.put("default.key.serde", Serdes.StringSerde.class);
        settings.put("default.value.serde", Serdes.StringSerde.class);
        settings.put("commit.interval.ms", 0);
        settings.put("max.poll.records", 1);
        client.settings().stream().map(each -> each.split("=", 2)).forEach(pair -> settings.put(pair[0], pair[1]));

        var topology = new Topology().addSource("source", client.topic()).addProcessor("print", Printer::new, "source");
        try (var streams = new KafkaStreams(topology, settings)) {
            streams.setStateListener((state, before) -> {
                if (state == KafkaStreams.State.RUNNING) {
                    var tasks = streams.metadataForLocalThreads().stream().flatMap(each -> each.activeTasks().stream());
                    Program.sayOwns(tasks.flatMap(task -> task.topicPartitions().stream()).toList());
                }
            });
            streams.start();
            stop.get();
        }
    }

    private static class Printer implements Processor<String, String, Void, Void> {
        private ProcessorContext<Void, Void> context;

        @Override
        public void init(ProcessorContext<Void, Void> context) {
            this.context = context;
        }

        @Override
        public void process(Record<String, String> record) {
            var place = context.recordMetadata().orElseThrow();
            var copy = new ConsumerRecord<>(place.topic(), place.partition(), place.offset(), record.key(), record.value());
            record.headers().forEach(copy.headers()::add);
            Program.sayRecord(copy);
        }
    }
}
