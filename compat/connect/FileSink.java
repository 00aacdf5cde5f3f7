import static java.nio.file.StandardOpenOption.APPEND;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.sink.SinkConnector;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTask;

/**
 * Appends "OFFSET VALUE" to a file for each record of one partition. Keeping the offset with the value, and resuming
 * from there, is what makes a sink exactly-once.
 */
public class FileSink extends SinkConnector {
    private Map<String, String> settings;

    @Override
    public void start(Map<String, String> settings) {
        this.settings = settings;
    }

    @Override
    public List<Map<String, String>> taskConfigs(int maxTasks) {
        return List.of(settings);
    }

    @Override
    public Class<? extends Task> taskClass() {
        return Writer.class;
    }

    @Override
    public ConfigDef config() {
        return new ConfigDef();
    }

    @Override
    public String version() {
        return "1";
    }

    @Override
    public void stop() {}

    public static class Writer extends SinkTask {
        private Path file;

        @Override
        public void start(Map<String, String> settings) {
            file = Path.of(settings.get("file"));
        }

        @Override
        public void open(Collection<TopicPartition> partitions) {
            try (var lines = Files.lines(file)) {
                long next = lines.mapToLong(line -> Long.parseLong(line.split(" ")[0]) + 1).max().orElse(0);
                partitions.forEach(partition -> context.offset(partition, next));
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
        }

        @Override
        public void put(Collection<SinkRecord> records) {
            try {
                Files.write(file, records.stream().map(it -> it.kafkaOffset() + " " + it.value()).toList(), APPEND);
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
        }

        @Override
        public String version() {
            return "1";
        }

        @Override
        public void stop() {}
    }
}
