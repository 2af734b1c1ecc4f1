#include "core/migrate/dovecot/databases.h"

#include <gtest/gtest.h>

namespace restante::migrate::dovecot {
namespace {

TEST(SqlLogins, KeepTheQueryWithPlaceholdersAndThePasswordApart) {
  const SqlLogins logins =
      SqlLogins::of(Settings::parse_file("driver = mysql\r\nconnect = \"host=/run/my.sock dbname=mail "
                                         "user=dove password=a#b\"  # Ours.\r\n"
                                         "password_query = SELECT password FROM users \\\r\n  WHERE name = "
                                         "'%n@%d' OR (local = '%Ln' AND domain = '%d')\r\n"))
          .value();
  EXPECT_EQ(logins.url, "mysql://dove@localhost/mail?socket=/run/my.sock");
  EXPECT_EQ(logins.password, "a#b");
  EXPECT_EQ(logins.user_query,
            "SELECT password FROM users WHERE name = :user OR (local = :local AND domain = :domain)");
}

TEST(SqlLogins, ChooseAColumnByTheService) {
  const Settings file = Settings::parse_file(
      "driver = sqlite\npassword_query = SELECT password WHERE m.`on%Ls%Lc`=1 AND name='%u'");
  EXPECT_EQ(SqlLogins::of(file).value().user_query,
            "SELECT password WHERE (CASE :service WHEN 'imap' THEN m.`onimapsecured` WHEN 'pop3' THEN "
            "m.`onpop3secured` WHEN 'sieve' THEN m.`onsievesecured` WHEN 'smtp' THEN m.`onsmtpsecured` ELSE "
            "1 END)=1 AND name=:user");
}

TEST(SqlLogins, AreRefusedWhereTheQueryWouldMeanSomethingElse) {
  for (const std::string query : {"SELECT 1 WHERE password = '%w'", "SELECT password WHERE name = 'x%u'", ""})
    EXPECT_FALSE(SqlLogins::of(Settings::parse_file("driver = sqlite\npassword_query = " + query))) << query;
}

TEST(LdapLogins, BindUnlessDovecotReadsTheHash) {
  const std::string file =
      "hosts = a b:390\nbase = dc=x\npass_filter = (mail=%u)\npass_attrs = =user=%{ldap:mail}, "
      "userPassword=password\n";
  const LdapLogins logins = LdapLogins::of(Settings::parse_file(file)).value();
  EXPECT_EQ(logins.urls, (std::vector<std::string>{"ldap://a", "ldap://b:390"}));
  EXPECT_EQ(logins.user_filter, "(mail=:user)");
  EXPECT_EQ(logins.attributes,
            (std::map<std::string, std::string>{{"password", "userPassword"}, {"user", "mail"}}));
  EXPECT_FALSE(
      LdapLogins::of(Settings::parse_file(file + "auth_bind = yes")).value().attributes.contains("password"));
}

}  // namespace
}  // namespace restante::migrate::dovecot
