// RUN: npuc-opt %s --print-debuginfo | filecheck %s
// RUN: npuc-opt %s --print-op-generic | npuc-opt | filecheck %s --check-prefix=AGAIN
// RUN: npuc-opt %s -p lower | filecheck %s --check-prefix=LOOP

func.func @main(%0: tensor<4xf32> {nn.name = "input:0"}) -> (tensor<4xf32> {nn.name = "7"}) {
  %1 = nn.constant <[1.0, 2.0, 3.0, 4.0] : tensor<4xf32>>
  %2 = nn.mul %0, %1 : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32> loc("scale"("/a/Mul_0"))
  %3 = nn.relu %2 : (tensor<4xf32>) -> tensor<4xf32> loc("clash"("a.Mul.0"))
  %4 = nn.exp %3 : (tensor<4xf32>) -> tensor<4xf32> loc(fused["first", "last"])
  %mine = nn.sin %4 : (tensor<4xf32>) -> tensor<4xf32> loc("sin"("theirs"))
  %5 = nn.cos %mine : (tensor<4xf32>) -> tensor<4xf32>
  func.return %5 : tensor<4xf32>
}

// CHECK-NOT:  unknown
// CHECK:      @main(%input.0: tensor<4xf32> {nn.name = "input:0"}) ->
// CHECK-NEXT:   %scale.b = nn.constant
// CHECK-NOT:  unknown
// CHECK-NEXT:   %a.Mul.0 = nn.mul %input.0, %scale.b {{.*}} loc("scale"("/a/Mul_0"))
// CHECK-NEXT:   %a.Mul.0.1 = nn.relu %a.Mul.0 :
// CHECK-NEXT:   %last.exp = nn.exp
// CHECK-NEXT:   %mine = nn.sin
// CHECK-NEXT:   %t7 = nn.cos
// CHECK-NOT:  unknown

// Names outlast the locations that they came from.
// AGAIN:      %a.Mul.0 = nn.mul %input.0, %scale.b :
// AGAIN-NEXT: %a.Mul.0.1 = nn.relu %a.Mul.0 :

// LOOP: %scale.constant = loop.constant
// LOOP: loop.map ins(%input.0{{.*}}, %scale.constant{{.*}}) outs(%t7
// LOOP-NEXT: ^bb0(%0: f32, %1: f32):
