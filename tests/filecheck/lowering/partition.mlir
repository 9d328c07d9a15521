// RUN: npuc-opt %s -p 'partition{target=ethos-u55}' | filecheck %s

// CHECK-LABEL: @two_regions(
// CHECK: nn.add {{.*}}npu.region = 0
// CHECK-NEXT: nn.mul {{.*}}npu.region = 0
// CHECK-NEXT: nn.div {{.*}}"in TOSA, no operator stands for nn.div"
// CHECK-NEXT: nn.sub {{.*}}npu.region = 1
func.func @two_regions(%q: tensor<2xi32>) -> tensor<2xi32> {
  %a = nn.add %q, %q : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  %d = nn.div %a, %q : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  %m = nn.mul %a, %q : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  %y = nn.sub %d, %m : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  func.return %y : tensor<2xi32>
}

// CHECK-LABEL: @floats(
// CHECK: nn.add {{.*}}"it handles float32
func.func @floats(%q: tensor<2xf32>) -> tensor<2xf32> {
  %y = nn.add %q, %q : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// CHECK-LABEL: @views(
// CHECK: nn.transpose {{.*}}"it only rearranges data at the edge
// CHECK-NEXT: nn.add
// CHECK-NEXT: nn.transpose {{.*}}npu.region = 0
// CHECK-NEXT: nn.mul
// CHECK-NEXT: nn.transpose {{.*}}"it only rearranges data at the edge
func.func @views(%q: tensor<2x3xi32>) -> tensor<3x2xi32> {
  %a = nn.transpose %q : (tensor<2x3xi32>) -> tensor<3x2xi32>
  %b = nn.add %a, %a : (tensor<3x2xi32>, tensor<3x2xi32>) -> tensor<3x2xi32>
  %c = nn.transpose %b : (tensor<3x2xi32>) -> tensor<2x3xi32>
  %d = nn.mul %c, %c : (tensor<2x3xi32>, tensor<2x3xi32>) -> tensor<2x3xi32>
  %y = nn.transpose %d : (tensor<2x3xi32>) -> tensor<3x2xi32>
  func.return %y : tensor<3x2xi32>
}
