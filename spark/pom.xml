<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.tailrace</groupId>
    <artifactId>tailrace-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>tailrace-spark</artifactId>
  <name>Tailrace spark</name>
  <description>Runs a job or a plan on a Spark cluster</description>

  <properties>
    <module.name>io.tailrace.spark</module.name>
    <spark.version>4.3.0</spark.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.tailrace</groupId>
      <artifactId>tailrace-cli</artifactId>
      <version>${project.version}</version>
      <exclusions>
        <!-- Spark brings its own allocator, and no gateway runs on it. -->
        <exclusion>
          <groupId>org.apache.arrow</groupId>
          <artifactId>arrow-memory-unsafe</artifactId>
        </exclusion>
        <exclusion>
          <groupId>org.apache.arrow</groupId>
          <artifactId>flight-core</artifactId>
        </exclusion>
        <exclusion>
          <groupId>io.micrometer</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <!-- The classes also run on Spark 3.5 with Scala 2.12, so they call only what both have. .ci/spark checks that. -->
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-core_2.13</artifactId>
      <version>${spark.version}</version>
      <scope>provided</scope>
    </dependency>
    <!-- For the command's own Arrow, in tailrace-spark.jar. -->
    <dependency>
      <groupId>org.apache.arrow</groupId>
      <artifactId>arrow-memory-unsafe</artifactId>
      <scope>runtime</scope>
      <optional>true</optional>
    </dependency>

    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-sql_2.13</artifactId>
      <version>${spark.version}</version>
      <scope>test</scope>
      <exclusions>
        <exclusion>
          <groupId>org.apache.arrow</groupId>
          <artifactId>arrow-memory-netty</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.apache.iceberg</groupId>
      <artifactId>iceberg-api</artifactId>
      <version>1.12.0</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <!-- What Spark's launcher would add. -->
          <argLine>
            --add-opens=java.base/java.lang.invoke=ALL-UNNAMED --add-opens=java.base/java.nio=ALL-UNNAMED
            --add-opens=java.base/java.util=ALL-UNNAMED --add-opens=java.base/sun.nio.ch=ALL-UNNAMED
            --add-opens=java.base/sun.util.calendar=ALL-UNNAMED
            --enable-native-access=ALL-UNNAMED -Xmx1g ${test.jvm.args}
          </argLine>
          <environmentVariables>
            <SPARK_LOCAL_IP>127.0.0.1</SPARK_LOCAL_IP>
          </environmentVariables>
          <systemPropertyVariables>
            <log4j2.configurationFile>${project.basedir}/distribution/log4j2.properties</log4j2.configurationFile>
          </systemPropertyVariables>
        </configuration>
      </plugin>
      <!-- target/tailrace-spark.jar, for spark-submit. -->
      <plugin>
        <artifactId>maven-assembly-plugin</artifactId>
        <version>3.7.1</version>
        <executions>
          <execution>
            <phase>package</phase>
            <goals>
              <goal>single</goal>
            </goals>
            <configuration>
              <finalName>tailrace-spark</finalName>
              <appendAssemblyId>false</appendAssemblyId>
              <attach>false</attach>
              <descriptors>assembly.xml</descriptors>
              <recompressZippedFiles>false</recompressZippedFiles>
              <archive>
                <manifest>
                  <mainClass>io.tailrace.spark.Main</mainClass>
                  <addDefaultImplementationEntries>true</addDefaultImplementationEntries>
                </manifest>
              </archive>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
