import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.config.KafkaListenerEndpointRegistry;
import org.springframework.kafka.config.TopicBuilder;
import org.springframework.kafka.core.KafkaAdmin;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.core.ProducerFactory;
import org.springframework.kafka.listener.ConsumerSeekAware;
import org.springframework.kafka.support.Acknowledgment;
import round.Program;

@EnableAutoConfiguration
public class Client implements Program, ConsumerSeekAware {
    @Autowired KafkaAdmin admin;
    @Autowired ProducerFactory<String, String> producers;
    @Autowired KafkaListenerEndpointRegistry listeners;
    @Value("${topic}") String topic;

    public static void main(String[] arguments) {
        var context = SpringApplication.run(
                Client.class,
                "--spring.kafka.bootstrap-servers=" + arguments[0],
                "--topic=" + arguments[1],
                "--spring.kafka.consumer.group-id=" + arguments[2],
                "--spring.kafka.consumer.auto-offset-reset=earliest",
                "--spring.kafka.listener.ack-mode=manual-immediate",
                "--logging.level.org.apache.kafka=warn");
        context.getBean(Client.class).serve(arguments[1]);
    }

    @Override
    public void create(int partitionCount) {
        admin.createOrModifyTopics(TopicBuilder.name(topic).partitions(partitionCount).build());
    }

    @Override
    public void produce(String codec, List<ProducerRecord<String, String>> records) throws Exception {
        var template = new KafkaTemplate<>(producers, Map.of("compression.type", codec));
        var acknowledgements = new ArrayList<Future<?>>();
        records.forEach(record -> acknowledgements.add(template.send(record)));
        for (var acknowledgement : acknowledgements) {
            acknowledgement.get();
        }
        template.destroy();
    }

    @Override
    public void consume(Future<?> stop) throws Exception {
        var container = listeners.getListenerContainer("round");
        container.start();
        stop.get();
        // The plain stop() returns after a timeout even if the consumer is still open.
        var stopped = new CountDownLatch(1);
        container.stop(stopped::countDown);
        stopped.await();
    }

    @KafkaListener(id = "round", idIsGroup = false, topics = "${topic}", autoStartup = "false")
    void listen(ConsumerRecord<String, String> record, Acknowledgment acknowledgment) {
        acknowledgment.acknowledge();
        Program.sayRecord(record);
    }

    @Override
    public void onPartitionsAssigned(Map<TopicPartition, Long> assignment, ConsumerSeekCallback unused) {
        Program.sayOwns(assignment.keySet());
    }
}
