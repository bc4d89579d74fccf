<?xml version="1.0" encoding="UTF-8"?>
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
          xsi:schemaLocation="http://maven.apache.org/ASSEMBLY/2.2.0 https://maven.apache.org/xsd/assembly-2.2.0.xsd">
  <id>bin</id>
  <includeBaseDirectory>false</includeBaseDirectory>

  <files>
    <file>
      <source>src/dist/bin/tailrace</source>
      <outputDirectory>bin</outputDirectory>
      <fileMode>0755</fileMode>
    </file>
    <file>
      <source>src/dist/bin/tailrace-prepare</source>
      <outputDirectory>bin</outputDirectory>
      <fileMode>0755</fileMode>
    </file>
    <file>
      <source>../LICENSE</source>
    </file>
    <file>
      <source>src/dist/NOTICE</source>
    </file>
    <file>
      <source>${project.build.directory}/duckdb/duckdb_jdbc-nolib.jar</source>
      <outputDirectory>lib</outputDirectory>
    </file>
    <file>
      <source>${project.build.directory}/tailrace.bash</source>
      <outputDirectory>completion</outputDirectory>
    </file>
  </files>

  <dependencySets>
    <dependencySet>
      <outputDirectory>lib</outputDirectory>
      <outputFileNameMapping>${artifact.artifactId}${dashClassifier?}.jar</outputFileNameMapping>
      <excludes>
        <exclude>org.duckdb:duckdb_jdbc</exclude>
      </excludes>
    </dependencySet>
    <!-- DuckDB's libraries lie beside its classes, so that no run spends half a second unpacking one. -->
    <dependencySet>
      <outputDirectory>lib</outputDirectory>
      <useProjectArtifact>false</useProjectArtifact>
      <includes>
        <include>org.duckdb:duckdb_jdbc</include>
      </includes>
      <unpack>true</unpack>
      <unpackOptions>
        <includes>
          <include>libduckdb_java.so_linux_*</include>
          <include>libduckdb_java.so_macos_*</include>
        </includes>
      </unpackOptions>
    </dependencySet>
  </dependencySets>
</assembly>
