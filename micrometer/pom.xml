<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.tailrace</groupId>
    <artifactId>tailrace-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>tailrace-micrometer</artifactId>
  <name>Tailrace micrometer</name>
  <description>A node's metrics as a MeterBinder</description>

  <properties>
    <module.name>io.tailrace.micrometer</module.name>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.tailrace</groupId>
      <artifactId>tailrace-core</artifactId>
    </dependency>
    <dependency>
      <groupId>io.micrometer</groupId>
      <artifactId>micrometer-core</artifactId>
      <version>1.18.0</version>
    </dependency>

    <dependency>
      <groupId>org.apache.arrow</groupId>
      <artifactId>arrow-memory-unsafe</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-nop</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
