import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.protobuf.ByteString;
import com.google.protobuf.DescriptorProtos.DescriptorProto;
import com.google.protobuf.DescriptorProtos.FieldDescriptorProto;
import com.google.protobuf.DescriptorProtos.FieldDescriptorProto.Label;
import com.google.protobuf.DescriptorProtos.FieldDescriptorProto.Type;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.Message;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.avro.NameValidator;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericFixed;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.MemoryRecords;
import org.apache.kafka.common.record.SimpleRecord;

/**
 * Writes a log dir with random Avro and Protobuf schemas and values, half of them mutated. It prints
 * what Java's libraries make of each value, as a line of JSON.
 *
 * <p>Arguments: the log dir, a seed, and the number of schemas. Each gets 50 values.
 */
public class RandomPayloads {
    static final ObjectMapper JSON = new ObjectMapper();
    static Random dice;

    interface Format {
        String text();

        byte[] write() throws Exception;

        /** Throws if the library rejects the bytes. */
        Object read(byte[] body) throws Exception;
    }

    public static void main(String[] arguments) throws Exception {
        // A mutated length would otherwise fill the heap before the body runs out.
        for (String limit : List.of("bytes", "string", "collectionItems")) {
            System.setProperty("org.apache.avro.limits." + limit + ".maxLength", "100000");
        }
        dice = new Random(Long.parseLong(arguments[1]));
        List<SimpleRecord> schemas = new ArrayList<>(), values = new ArrayList<>();
        for (int id = 1; id <= Integer.parseInt(arguments[2]); id++) {
            String kind = id % 2 == 0 ? "AVRO" : "PROTOBUF";
            Format format = id % 2 == 0 ? new Avro() : new Protobuf();
            schemas.add(new SimpleRecord(
                    JSON.writeValueAsBytes(Map.of("keytype", "SCHEMA", "subject", "s" + id, "version", 1)),
                    JSON.writeValueAsBytes(Map.of("id", id, "schemaType", kind, "schema", format.text()))));
            Header[] headers = {new RecordHeader("__value_schema_id", ByteBuffer.allocate(5).putInt(1, id).array())};
            for (int number = 0; number < 50; number++) {
                byte[] body = number % 2 == 0 ? format.write() : mutated(format.write());
                values.add(new SimpleRecord(1L, null, body, headers));
                Map<String, Object> line = new HashMap<>(Map.of("kind", kind, "schema", id, "body", body));
                try {
                    line.put("value", format.read(body));
                } catch (Exception | StackOverflowError error) {
                    line.put("error", error.toString());
                }
                System.out.println(JSON.writeValueAsString(line));
            }
        }
        save(Path.of(arguments[0], "_schemas-0"), schemas);
        save(Path.of(arguments[0], "values-0"), values);
    }

    static void save(Path partition, List<SimpleRecord> records) throws Exception {
        var batch = MemoryRecords.withRecords(Compression.NONE, records.toArray(SimpleRecord[]::new)).buffer();
        byte[] bytes = new byte[batch.remaining()];
        batch.get(bytes);
        Files.write(Files.createDirectories(partition).resolve("0".repeat(20) + ".log"), bytes);
    }

    static byte[] mutated(byte[] body) {
        int at = dice.nextInt(body.length + 1), way = dice.nextInt(8);
        var out = new ByteArrayOutputStream();
        out.write(body, 0, at);
        if (way > 1) {
            out.write(dice.nextBoolean() ? dice.nextInt(256) : pick(0, 1, 2, 0x7f, 0x80, 0xff));
        }
        int resume = way == 0 ? body.length : Math.min(body.length, way < 6 ? at + 1 : at);
        out.write(body, resume, body.length - resume);
        return out.toByteArray();
    }

    @SafeVarargs
    static <T> T pick(T... choices) {
        return choices[dice.nextInt(choices.length)];
    }

    static long anyLong() {
        return dice.nextLong() >> dice.nextInt(64);
    }

    static String anyText() {
        return pick("", "a", "größe", "\"\\\n", "\ud83d\ude00", "x".repeat(70)) + dice.nextInt(10);
    }

    static byte[] anyBytes(int length) {
        byte[] bytes = new byte[length];
        dice.nextBytes(bytes);
        return bytes;
    }

    static class Avro implements Format {
        final List<String> defined = new ArrayList<>();
        int names;
        final String text = JSON.valueToTree(dice.nextInt(5) == 0 ? List.of("null", record(0)) : record(0)).toString();
        final Schema schema = new Schema.Parser(NameValidator.NO_VALIDATION).setValidateDefaults(false).parse(text);

        public String text() {
            return text;
        }

        Map<String, Object> named(String type) {
            String name = pick("T", "é", "1st") + names++, space = pick("shop", "my-db.2024", "a.b");
            return new HashMap<>(dice.nextBoolean()
                    ? Map.of("type", type, "name", space + "." + name, "full", space + "." + name)
                    : Map.of("type", type, "name", name, "namespace", space, "full", space + "." + name));
        }

        Object record(int depth) {
            var record = named("record");
            List<Object> fields = new ArrayList<>();
            for (int number = dice.nextInt(5); number >= 0; number--) {
                Object type = dice.nextInt(12) == 0 ? List.of("null", record.get("full")) : type(depth + 1, true);
                fields.add(Map.of("name", pick("f", "größe", "a-b") + number, "type", type));
            }
            record.put("fields", fields);
            return finished(record);
        }

        Object finished(Map<String, Object> type) {
            defined.add((String) type.get("full"));
            return type;
        }

        Object type(int depth, boolean mayBeUnion) {
            switch (depth > 3 ? 9 : dice.nextInt(16)) {
                case 0:
                    return record(depth);
                case 1:
                    return Map.of("type", "array", "items", type(depth + 1, true));
                case 2:
                    return Map.of("type", "map", "values", type(depth + 1, true));
                case 3, 4:
                    return mayBeUnion ? List.of("null", type(depth + 1, false)) : "int";
                case 5:
                    var choice = named("enum");
                    choice.put("symbols", List.of("A", "b-2", "Ç"));
                    return finished(choice);
                case 6:
                    var fixed = named("fixed");
                    fixed.put("size", 1 + dice.nextInt(4));
                    return finished(fixed);
                case 7:
                    return Map.of("type", "long", "logicalType", "timestamp-millis");
                case 8:
                    return defined.isEmpty() ? "long" : pick(defined.toArray());
                default:
                    return pick("boolean", "int", "long", "float", "double", "string", "bytes");
            }
        }

        Object value(Schema type, int depth) {
            List<Object> items = new ArrayList<>();
            switch (type.getType()) {
                case RECORD:
                    var record = new GenericData.Record(type);
                    type.getFields().forEach(field -> record.put(field.pos(), value(field.schema(), depth + 1)));
                    return record;
                case ARRAY, MAP:
                    Map<String, Object> map = new HashMap<>();
                    boolean isMap = type.getType() == Schema.Type.MAP;
                    for (int left = depth > 4 ? 0 : dice.nextInt(3); left > 0; left--) {
                        items.add(value(isMap ? type.getValueType() : type.getElementType(), depth + 1));
                        map.put(anyText(), items.get(items.size() - 1));
                    }
                    return isMap ? map : items;
                default:
                    return switch (type.getType()) {
                        case UNION -> value(type.getTypes().get(depth > 4 ? 0 : dice.nextInt(2)), depth);
                        case ENUM -> new GenericData.EnumSymbol(type, type.getEnumSymbols().get(dice.nextInt(3)));
                        case FIXED -> new GenericData.Fixed(type, anyBytes(type.getFixedSize()));
                        case BYTES -> ByteBuffer.wrap(anyBytes(dice.nextInt(5)));
                        case STRING -> anyText();
                        case BOOLEAN -> (Object) dice.nextBoolean();
                        case INT -> (Object) (int) anyLong();
                        case LONG -> (Object) anyLong();
                        case FLOAT -> (Object) Float.intBitsToFloat(dice.nextInt());
                        case DOUBLE -> (Object) Double.longBitsToDouble(dice.nextLong());
                        default -> null;
                    };
            }
        }

        public byte[] write() throws Exception {
            var out = new ByteArrayOutputStream();
            var factory = EncoderFactory.get();
            var encoder = dice.nextBoolean() ? factory.binaryEncoder(out, null) : factory.blockingBinaryEncoder(out, null);
            new GenericDatumWriter<>(schema).write(value(schema, 0), encoder);
            encoder.flush();
            return out.toByteArray();
        }

        public Object read(byte[] body) throws Exception {
            return plain(new GenericDatumReader<>(schema).read(null, DecoderFactory.get().binaryDecoder(body, null)));
        }

        static Object plain(Object value) {
            Map<String, Object> members = new HashMap<>();
            if (value instanceof GenericRecord record) {
                record.getSchema().getFields().forEach(it -> members.put(it.name(), plain(record.get(it.pos()))));
                return members;
            } else if (value instanceof Map<?, ?> map) {
                map.forEach((key, item) -> members.put(key.toString(), plain(item)));
                return members;
            } else if (value instanceof List<?> list) {
                return list.stream().map(Avro::plain).toList();
            } else if (value instanceof GenericFixed fixed) {
                return fixed.bytes();
            } else if (value instanceof ByteBuffer buffer) {
                return Arrays.copyOfRange(buffer.array(), buffer.position(), buffer.limit());
            }
            return value == null || value instanceof Number || value instanceof Boolean ? value : value.toString();
        }
    }

    static class Protobuf implements Format {
        final boolean isProto3 = dice.nextInt(3) > 0;
        final StringBuilder text = new StringBuilder();
        final Descriptor root;

        Protobuf() throws Exception {
            String syntax = isProto3 ? "proto3" : "proto2";
            var file = FileDescriptorProto.newBuilder().setName("s.proto").setSyntax(syntax);
            text.append("syntax = \"" + syntax + "\";\nenum E { ZERO = 0; ONE = 1; LOW = -5; }\n");
            var values = file.addEnumTypeBuilder().setName("E");
            values.addValueBuilder().setName("ZERO").setNumber(0);
            values.addValueBuilder().setName("ONE").setNumber(1);
            values.addValueBuilder().setName("LOW").setNumber(-5);
            for (int number = 0; number < 3; number++) {
                message(file.addMessageTypeBuilder().setName("M" + number));
            }
            root = FileDescriptor.buildFrom(file.build(), new FileDescriptor[0]).getMessageTypes().get(0);
        }

        public String text() {
            return text.toString();
        }

        void message(DescriptorProto.Builder message) {
            text.append("message " + message.getName() + " {\n");
            int number = 0;
            for (int left = dice.nextInt(6); left >= 0; left--) {
                number += pick(1, 1, 3, 200);
                var field = message.addFieldBuilder().setName("f" + number).setNumber(number);
                int way = dice.nextInt(8);
                if (way == 0) {
                    var entry = message.addNestedTypeBuilder().setName("F" + number + "Entry");
                    entry.getOptionsBuilder().setMapEntry(true);
                    String key = typed(entry.addFieldBuilder().setName("key").setNumber(1),
                            pick(Type.TYPE_STRING, Type.TYPE_SINT32, Type.TYPE_UINT64, Type.TYPE_BOOL));
                    String value = typed(entry.addFieldBuilder().setName("value").setNumber(2),
                            pick(Type.TYPE_STRING, Type.TYPE_INT64, Type.TYPE_MESSAGE));
                    field.setLabel(Label.LABEL_REPEATED).setType(Type.TYPE_MESSAGE).setTypeName(entry.getName());
                    text.append("map<" + key + ", " + value + "> f" + number + " = " + number + ";\n");
                } else if (way == 1) {
                    field.setOneofIndex(message.getOneofDeclCount());
                    var rival = message.addFieldBuilder().setName("f" + ++number).setNumber(number);
                    rival.setOneofIndex(message.getOneofDeclCount());
                    message.addOneofDeclBuilder().setName("o" + number);
                    text.append("oneof o" + number + " { " + declared(field) + declared(rival) + "}\n");
                } else {
                    String declaration = declared(field);
                    boolean isRequired = way == 4 && !isProto3 && field.getType() != Type.TYPE_MESSAGE;
                    field.setLabel(way < 4 ? Label.LABEL_REPEATED : isRequired ? Label.LABEL_REQUIRED : Label.LABEL_OPTIONAL);
                    text.append(way < 4 ? "repeated " : isRequired ? "required " : isProto3 ? "" : "optional ").append(declaration);
                }
            }
            text.append("}\n");
        }

        String declared(FieldDescriptorProto.Builder field) {
            Type type = pick(Type.values());
            return typed(field, type == Type.TYPE_GROUP ? Type.TYPE_MESSAGE : type)
                    + " " + field.getName() + " = " + field.getNumber() + ";\n";
        }

        static String typed(FieldDescriptorProto.Builder field, Type type) {
            field.setLabel(Label.LABEL_OPTIONAL).setType(type);
            if (type == Type.TYPE_MESSAGE || type == Type.TYPE_ENUM) {
                return field.setTypeName(type == Type.TYPE_ENUM ? "E" : "M" + dice.nextInt(3)).getTypeName();
            }
            return type.name().substring("TYPE_".length()).toLowerCase();
        }

        Message value(Descriptor type, int depth) {
            var message = DynamicMessage.newBuilder(type);
            for (FieldDescriptor field : type.getFields()) {
                boolean isNeeded = field.isRequired() || type.getOptions().getMapEntry();
                for (int left = isNeeded ? 1 : depth > 2 ? 0 : dice.nextInt(3); left > 0; left--) {
                    Object value = switch (field.getJavaType()) {
                        case MESSAGE -> value(field.getMessageType(), depth + 1);
                        case ENUM -> field.getEnumType().getValues().get(dice.nextInt(3));
                        case BYTE_STRING -> ByteString.copyFrom(anyBytes(dice.nextInt(5)));
                        case STRING -> anyText();
                        case BOOLEAN -> (Object) dice.nextBoolean();
                        case INT -> (Object) (int) anyLong();
                        case LONG -> (Object) anyLong();
                        case FLOAT -> (Object) Float.intBitsToFloat(dice.nextInt());
                        case DOUBLE -> (Object) Double.longBitsToDouble(dice.nextLong());
                    };
                    if (field.isRepeated()) {
                        message.addRepeatedField(field, value);
                    } else {
                        message.setField(field, value);
                    }
                }
            }
            return message.build();
        }

        /** Two messages in a row are one, with the fields of both. */
        public byte[] write() {
            ByteString bytes = value(root, 0).toByteString();
            return (dice.nextInt(5) == 0 ? bytes.concat(value(root, 0).toByteString()) : bytes).toByteArray();
        }

        public Object read(byte[] body) throws Exception {
            return members(DynamicMessage.parseFrom(root, body));
        }

        /** "unknown" has the numbers of the fields that Java set aside. */
        static Object members(Message message) {
            Map<String, Object> members = new HashMap<>(Map.of("unknown", message.getUnknownFields().asMap().keySet()));
            message.getAllFields().forEach((field, value) -> {
                if (field.isMapField()) {
                    Map<String, Object> map = new HashMap<>();
                    var parts = field.getMessageType().getFields();
                    for (Object entry : (List<?>) value) {
                        var pair = parts.stream().map(it -> plain(it, ((Message) entry).getField(it))).toList();
                        map.put(pair.get(0).toString(), pair.get(1));
                    }
                    members.put(field.getName(), map);
                } else if (value instanceof List<?> list) {
                    members.put(field.getName(), list.stream().map(it -> plain(field, it)).toList());
                } else {
                    members.put(field.getName(), plain(field, value));
                }
            });
            return members;
        }

        static Object plain(FieldDescriptor field, Object value) {
            return switch (field.getType()) {
                case MESSAGE -> members((Message) value);
                case BYTES -> Base64.getEncoder().encodeToString(((ByteString) value).toByteArray());
                case UINT32, FIXED32 -> Integer.toUnsignedLong((Integer) value);
                case UINT64, FIXED64 -> new java.math.BigInteger(Long.toUnsignedString((Long) value));
                case ENUM -> {
                    var known = (EnumValueDescriptor) value;
                    yield known.getIndex() < 0 ? (Object) known.getNumber() : known.getName();
                }
                default -> value;
            };
        }
    }
}
