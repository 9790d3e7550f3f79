// An application's names, in a cluster that has only a socket in the test's directory.
#include "tests/recipes/recipe_test.h"

namespace piecefs {
namespace {

class NamesInPostgres : public RecipeTest {
 protected:
  void SetUp() override {
    RecipeTest::SetUp();
    if (IsSkipped()) return;
    add_setting(R"sh(
      unset "${!PG@}"
      export PGHOST=$PWD/pg PGUSER=postgres PGDATABASE=postgres
      server() {
        local as_user=() programs=(/usr/lib/postgresql/*/bin)
        ((EUID != 0)) || as_user=(setpriv --reuid postgres --regid postgres --clear-groups)
        "${as_user[@]}" "${programs[-1]}/$1" -D "$PGHOST/data" "${@:2}"
      }
      sql() { psql -Xq -v ON_ERROR_STOP=1 -v name="${2-}" <<<"$1"; }
      upload() { printf %s "$1" >"mnt/blobs/uploads/$1"; }
      attach() { sql "INSERT INTO attachments VALUES (:'name')" "$1"; })sh");
    mount_in_the_past();
    shell(R"sh(
      mkdir -p pg mnt/blobs/uploads/2024; ((EUID != 0)) || chown postgres pg
      server initdb --no-sync --auth trust --username postgres --encoding UTF8 --locale C
      server pg_ctl -l pg/log -o "-F -h '' -k $PGHOST" start
      sql "CREATE TABLE attachments (path text NOT NULL); CREATE TABLE users (avatar text);
           INSERT INTO users VALUES ('avatar.png'), (NULL)"
      upload avatar.png; upload 2024/a.pdf; attach 2024/a.pdf; upload garbage)sh");
  }

  void TearDown() override {
    try_shell("server pg_ctl -m immediate stop");
    RecipeTest::TearDown();
  }

  void expect_uploads(Names names) const {
    names.insert({"avatar.png", "2024/a.pdf"});
    ASSERT_EQ(files_below(blobs_ / "uploads"), names);
    for (const std::string& name : names) EXPECT_EQ(read_file(blobs_ / "uploads" / name), name);
  }

  const std::string collect_ = documented("Names in PostgreSQL");
};

TEST_F(NamesInPostgres, FilesWithoutARowGoWhateverTheOthersAreCalled) {
  const Names odd{"R&D, \"final\".pdf", " spaces ", "line\nbreak", "back\\slash", "a|b",
                  "caf\u00e9",          "# note",   "(2 rows)",    "path"};
  for (const std::string& name : odd) {
    shell(fmt::format("upload '{0}'; attach '{0}'", name));
  }
  shell("upload spaces; upload line");
  remount();
  shell(collect_);
  purge_the_trash();
  expect_uploads(odd);
}

TEST_F(NamesInPostgres, RowsThatComeAfterTheListKeepTheirFiles) {
  shell("upload before; upload after");
  remount();
  shell("upload new");
  between_list_and_sweep("psql", "attach new; touch -c mnt/blobs/uploads/before; attach before");
  shell(collect_);
  EXPECT_THAT(files_below(trash_day("uploads")), ElementsAre("after", "garbage"));
  shell("touch -c mnt/blobs/uploads/after; attach after");
  purge_the_trash();
  expect_uploads({"new", "before", "after"});
}

TEST_F(NamesInPostgres, AnIncompleteAnswerSweepsNothing) {
  remount();
  shell(R"sh(sql "CREATE ROLE tenant LOGIN; GRANT SELECT ON attachments, users TO tenant;
                  ALTER TABLE attachments ENABLE ROW LEVEL SECURITY")sh");
  const Outcome hidden = try_shell("PGUSER=tenant\n" + collect_);
  EXPECT_EQ(hidden.status, 1);
  EXPECT_THAT(hidden.output, HasSubstr("row-level security"));

  shell("server pg_ctl -m immediate stop");
  EXPECT_EQ(try_shell(collect_).status, 1);
  expect_uploads({"garbage"});
}

TEST_F(NamesInPostgres, ARowThatNamesNoFileHoldsTheSweep) {
  shell("upload b.png; attach 'b.png?v=3'");
  remount();
  const Outcome outcome = try_shell(collect_);
  EXPECT_EQ(outcome.status, 5);
  EXPECT_THAT(outcome.output, HasSubstr("b.png?v=3"));
}

}  // namespace
}  // namespace piecefs
