<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.quorumlog</groupId>
    <artifactId>quorumlog</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>client</artifactId>
  <description>The Java producer, consumer and admin client.</description>

  <dependencies>
    <dependency>
      <groupId>dev.quorumlog</groupId>
      <artifactId>proto</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.quorumlog</groupId>
      <artifactId>records</artifactId>
    </dependency>
    <dependency>
      <groupId>io.grpc</groupId>
      <artifactId>grpc-netty</artifactId>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-api</artifactId>
    </dependency>
    <dependency>
      <groupId>io.grpc</groupId>
      <artifactId>grpc-inprocess</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
