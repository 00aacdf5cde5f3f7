import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.*;

class OrdersTest {
    Process broker;
    String servers;

    @BeforeEach
    void startOttla() throws Exception {
        broker = new ProcessBuilder("ottla", "serve", "--json", "--ephemeral", "--listen=localhost:0", "--exit-with-parent")
                .redirectError(ProcessBuilder.Redirect.INHERIT).start();
        servers = broker.inputReader().readLine().replaceAll(".*\"bootstrap_servers\":\"([^\"]+)\".*", "$1");
    }

    @AfterEach
    void stopOttla() {
        broker.destroy();
    }

    @Test
    void anOrderIsStored() throws Exception {
        Map<String, Object> settings = Map.of("bootstrap.servers", servers);
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            assertEquals(0, producer.send(new ProducerRecord<>("orders", "tea")).get().offset());
        }
    }
}
