import java.util.List;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.springframework.boot.ApplicationRunner;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.kafka.annotation.BackOff;
import org.springframework.kafka.annotation.DltHandler;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.annotation.RetryableTopic;
import org.springframework.kafka.config.TopicBuilder;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.support.KafkaHeaders;
import org.springframework.messaging.handler.annotation.Header;

/** Handles three orders: one at once, one at its second attempt, and one never. Spring creates the retry topics. */
@EnableAutoConfiguration
public class Retries {
    private static final String TOPIC = "spring-orders";

    public static void main(String[] arguments) {
        SpringApplication.run(
                Retries.class,
                "--spring.kafka.bootstrap-servers=" + arguments[0],
                "--spring.kafka.consumer.auto-offset-reset=earliest",
                "--logging.level.org.apache.kafka=warn");
    }

    @Bean
    NewTopic orders() {
        return TopicBuilder.name(TOPIC).partitions(1).build();
    }

    @Bean
    ApplicationRunner placeOrders(KafkaTemplate<String, String> template) {
        return unused -> List.of("poisoned", "flaky", "good").forEach(order -> template.send(TOPIC, order).join());
    }

    @RetryableTopic(attempts = "3", backOff = @BackOff(delay = 100, multiplier = 2))
    @KafkaListener(groupId = TOPIC, topics = TOPIC)
    void handle(ConsumerRecord<String, String> record) {
        var order = record.value();
        boolean fails = order.equals("poisoned") || order.equals("flaky") && record.topic().equals(TOPIC);
        System.out.println("order %s %s in %s".formatted(order, fails ? "failed" : "handled", record.topic()));
        if (fails) {
            throw new IllegalStateException("cannot handle " + order);
        }
    }

    @DltHandler
    void bury(ConsumerRecord<String, String> record, @Header(KafkaHeaders.EXCEPTION_CAUSE_FQCN) String cause) {
        System.out.println("order %s buried in %s for %s".formatted(record.value(), record.topic(), cause));
    }
}
