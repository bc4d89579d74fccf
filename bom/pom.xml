<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <!-- It has no parent, so that importing it pins nothing but Tailrace. -->
  <groupId>io.tailrace</groupId>
  <artifactId>tailrace-bom</artifactId>
  <version>0.1.0</version>
  <packaging>pom</packaging>

  <name>Tailrace BOM</name>
  <description>The versions of Tailrace's libraries that belong together</description>

  <licenses>
    <license>
      <name>Apache-2.0</name>
      <url>https://www.apache.org/licenses/LICENSE-2.0</url>
    </license>
  </licenses>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>io.tailrace</groupId>
        <artifactId>tailrace-core</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.tailrace</groupId>
        <artifactId>tailrace-jobs</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.tailrace</groupId>
        <artifactId>tailrace-s3</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.tailrace</groupId>
        <artifactId>tailrace-flight</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.tailrace</groupId>
        <artifactId>tailrace-micrometer</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.tailrace</groupId>
        <artifactId>tailrace-spark</artifactId>
        <version>${project.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <!-- Lets `mvn spotless:apply` find the plugin: Maven resolves the prefix in the first module. -->
  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <groupId>com.diffplug.spotless</groupId>
          <artifactId>spotless-maven-plugin</artifactId>
          <version>3.11.0</version>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>
</project>
