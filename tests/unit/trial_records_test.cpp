#include <stepwatch/proto.hpp>

#include "../support/support.hpp"

namespace {

template <class Message>
void check_fixture_pair() {
  CAPTURE(Message::stepwatch_record);
  const std::string stem = STEPWATCH_TESTS_DIR "/fixtures/determined/" + std::string(Message::stepwatch_record);
  const std::string bytes = read_file(stem + ".pb");
  const auto canonical = nlohmann::json::parse(read_file(stem + ".json"));
  const auto message = from_proto<Message>(bytes);
  CHECK(from_dict<Message>(canonical) == message);
  CHECK(nlohmann::json(to_proto_json(message)) == canonical);
  CHECK(from_proto<Message>(to_proto(from_dict<Message>(canonical))) == message);
  CHECK(to_proto(message).size() == bytes.size());
  CHECK(from_dict<Message>(to_dict(message)) == message);
}

template <class... Messages>
void check_fixture_pairs() {
  (check_fixture_pair<Messages>(), ...);
}

}  // namespace

TEST_CASE("Each of Determined's messages converts both ways to an equal message") {
  check_fixture_pairs<Trial, CheckpointWorkload, MetricsWorkload, TrialMetrics, MetricsReport,
                      TrialProfilerMetricLabels, TrialProfilerMetricsBatch, TrialEarlyExit, RendezvousInfo,
                      TrialRunnerMetadata, TrialSourceInfo>();
}

TEST_CASE("Presence survives for optional fields, and for empty messages and structs") {
  const Trial trial{.start_time = Timestamp{}, .hparams = Struct::object(), .log_retention_days = 0};
  CHECK(to_proto_json(trial).dump() == R"({"startTime":"1970-01-01T00:00:00Z","hparams":{},"logRetentionDays":0})");
  CHECK(from_proto<Trial>(to_proto(trial)) == trial);
  CHECK(trial != Trial{});
  CHECK(to_proto(Trial{}).empty());
}

TEST_CASE("Timestamps are RFC 3339") {
  CHECK(Timestamp::parse("2026-09-21T18:54:12.25+02:00") == Timestamp::parse("2026-09-21T16:54:12.250Z"));
  CHECK(to_string(Timestamp::from_unix_ns(-1000)) == "1969-12-31T23:59:59.999999Z");
  for (const char* const text :
       {"0001-01-01T00:00:00Z", "9999-12-31T23:59:59.999999999Z", "2024-02-29T00:00:00.001Z"}) {
    CHECK(to_string(Timestamp::parse(text)) == text);
  }
  for (const char* const text :
       {"2026-02-30T00:00:00Z", "2026-09-21T16:54:12", "2026-09-21", "2026-09-21T24:00:00Z", "0000-01-01T00:00:00Z"}) {
    CHECK_THROWS_WITH(from_dict<Trial>(Json{{"startTime", text}}), contains("Trial.start_time"));
  }
  CHECK_THROWS_WITH(to_proto_json(Trial{.end_time = Timestamp{INT64_MAX}}), contains("Trial.end_time"));
}

TEST_CASE("Structs keep non-finite numbers as strings, merge by key, and have a limit of depth") {
  Trial trial{.hparams = {{"a", NAN}, {"b", {1, false, nullptr, "", Json::object()}}}};
  CHECK(from_proto<Trial>(to_proto(trial)).hparams.dump() == R"({"a":"NaN","b":[1.0,false,null,"",{}]})");
  CHECK(from_proto<Trial>(to_proto(trial)) == trial);
  const Trial other{.hparams = {{"b", 2}, {"c", 3}}};
  const auto in_a_row = from_proto<Trial>(to_proto(trial) + to_proto(other));
  merge(trial, other);
  CHECK(trial == in_a_row);
  CHECK(trial == Trial{.hparams = {{"c", 3}, {"b", 2}, {"a", "NaN"}}});

  CHECK_THROWS_WITH(from_dict<Trial>(Json{{"hparams", 3}}), contains("Trial.hparams"));
  CHECK_THROWS_WITH(to_proto(Trial{.hparams = 3}), contains("Trial.hparams"));
  const std::string deep = R"({"hparams":{"a":)" + std::string(5000, '[') + std::string(5000, ']') + "}}";
  CHECK_THROWS_WITH(from_dict<Trial>(Json::parse(deep)), contains("100 levels"));
  std::string value;
  const auto wrap = [](unsigned field, const std::string& bytes) {
    std::string message;
    protozero::pbf_writer(message).add_message(field, bytes);
    return message;
  };
  for (int level = 0; level < 500; ++level) value = wrap(6, wrap(1, value));
  CHECK_THROWS_WITH(from_proto<Trial>(wrap(6, wrap(1, wrap(2, value)))),
                    contains("Trial.hparams") && contains("100 levels"));
}
