import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Leaves a transaction open and a preallocated segment part full, ready for a crash.
 *
 * <p>Arguments: ADDRESS
 */
public class UnfinishedWork {
  public static void main(String[] args) throws Exception {
    String address = args[0];

    // A clean stop trims the active segment, so only a fresh roll has a zero tail.
    try (var admin = Admin.create(Map.of("bootstrap.servers", address));
        var sensor = producer(address, Map.of())) {
      boolean hasTheTopic = admin.listTopics().names().get().contains("preallocated");
      for (int i = 0; hasTheTopic && i < 100; i++) {
        sensor.send(new ProducerRecord<>("preallocated", "sensor-0", "late reading " + i)).get();
      }
    }

    var stuckTill = beginPayments(address, "till-1", "pending");
    // Committed, yet hidden from read_committed consumers behind the open transaction.
    try (var otherTill = beginPayments(address, "till-2", "captured")) {
      otherTill.commitTransaction();
    }
    sendPayments(stuckTill, "pending");

    // Closing the producer would abort its transaction.
    Runtime.getRuntime().halt(0);
  }

  static KafkaProducer<String, String> beginPayments(String address, String id, String status)
      throws Exception {
    var till =
        producer(address, Map.of("transactional.id", id, "transaction.timeout.ms", "900000"));
    till.initTransactions();
    till.beginTransaction();
    sendPayments(till, status);
    return till;
  }

  static void sendPayments(KafkaProducer<String, String> till, String status) throws Exception {
    for (int order = 30_000; order < 30_003; order++) {
      String value =
          """
          {"order":%d,"status":"%s","amount_cents":2500,"currency":"EUR"}"""
              .formatted(order, status);
      till.send(new ProducerRecord<>("payments", "order-" + order, value)).get();
    }
  }

  static KafkaProducer<String, String> producer(String address, Map<String, String> overrides) {
    Map<String, Object> settings = new HashMap<>(overrides);
    settings.put("bootstrap.servers", address);
    return new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
  }
}
